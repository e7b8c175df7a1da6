"""What is known about one episode, and about episodes side by side."""

import msgspec


class Episode(msgspec.Struct, gc=False):
    """A request and the work on it, as ``[user] …`` and ``[assistant] …`` turns."""

    number: int
    """Its position in the session, from 0."""
    text: str
    lines: tuple[int, int]
    created_at: str = ""
    updated_at: str = ""
    continued: bool = False
    """Its first message is the rest of the previous episode's last. The two join with no gap."""


class Scores(msgspec.Struct, frozen=True, gc=False):
    relevance: float = 0.0
    confidence: float = 0.0
    novelty: float = 0.0


class Knowledge(msgspec.Struct, kw_only=True, gc=False):
    """The fields that follow from an episode's text alone."""

    fingerprint: str = ""
    topic: str = ""
    topic_keys: list[str] = []
    summary: str = ""
    language: str = "und"
    user_goal: str = ""
    technical_environment: list[str] = []
    software_versions: list[str] = []
    symptoms: list[str] = []
    error_messages: list[str] = []
    trigger_conditions: list[str] = []
    investigation_steps: list[str] = []
    attempted_solutions: list[str] = []
    failed_solutions: list[str] = []
    root_cause: str = ""
    final_solution: str = ""
    changes: list[str] = []
    validation_commands: list[str] = []
    validation_results: list[str] = []
    applicability: list[str] = []
    non_applicability: list[str] = []
    risks_side_effects: list[str] = []
    rollback: list[str] = []
    reusable_lessons: list[str] = []
    unresolved_questions: list[str] = []
    evidence: list[str] = []
    """Which of ``problem``, ``cause``, ``fix`` and ``check`` the text states."""
    conclusion_status: str = "unverified_inference"
    confidence: float = 0.0
    scores: Scores = Scores()


class Traits(msgspec.Struct, array_like=True, gc=False):
    """The little that comparing an episode with others needs, so that its text can stay on disk."""

    fingerprint: str
    terms: str
    """Its `topic_keys`, between spaces: a list would be most of a writer's memory."""
    sketch: bytes = b""
    code_fragments: bytes = b""
    error_fragments: bytes = b""


class Comparison(msgspec.Struct):
    """How episodes relate. Each list has one entry per episode; -1 is none."""

    duplicate_of: list[int]
    near_duplicate_of: list[int]
    cluster: list[int]
    """The position of its cluster's earliest member."""
    duplicate_code_blocks: int
    duplicate_error_logs: int
