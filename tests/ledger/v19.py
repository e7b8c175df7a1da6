"""Write a ledger as the TypeScript pipeline did: one candidate for each source."""

import json
from hashlib import sha256

from asyncingest.keys import digest, hash_identifier
from tests.ledgers import LEDGER
from tests.support import TIME

_TEXTS = "topic user_goal root_cause final_solution duplicate_of cluster_id"
_LISTS = """
    technical_environment software_versions symptoms error_messages trigger_conditions
    investigation_steps attempted_solutions failed_solutions changes validation_commands
    validation_results applicability non_applicability risks_side_effects rollback reusable_lessons
    unresolved_questions note_matches redactions topic_keys
"""


def source(path, turns, session, project="/srv/shop", tool="omp", **changes):
    """Return the rows for the file at *path*, by file. With no *session* its content names it."""
    content_hash = sha256(path.read_bytes()).hexdigest()
    project_key, session_hash = hash_identifier(project), hash_identifier(session or content_hash)
    key = digest(tool, project_key, session_hash, content_hash)
    text = "\n".join(f"[{('user', 'assistant')[n % 2]}] {turn}" for n, turn in enumerate(turns))
    fingerprint = digest(" ".join(text.lower().split()))
    facts = {"source_key": key, "tool": tool, "record_type": "session", "format": "jsonl"}
    facts |= {"project_key": project_key, "created_at": TIME, "updated_at": TIME}
    row = facts | {
        "session_hash": session_hash,
        "content_hash": content_hash,
        "parse_status": "processed" if turns else "skipped",
        "redaction_status": "none:v19",
        "candidate_count": int(bool(turns)),
        "article_slugs": [],
        "skip_reason": "" if turns else "no_reusable_technical_knowledge",
        "error": "",
        "run_at": TIME,
    }
    candidate = facts | {
        **dict.fromkeys(_TEXTS.split(), ""),
        **{name: [] for name in _LISTS.split()},
        "candidate_id": digest(key, fingerprint),
        "fingerprint": fingerprint,
        "session_key": session_hash,
        "source_refs": [key],
        "text": text,
        "summary": text[:500],
        "language": "und",
        "confidence": 0.3,
        "scores": {"relevance": 0.7, "confidence": 0.3, "novelty": 0.7},
        "conclusion_status": "unverified_inference",
        "existing_kb_status": "not_matched",
        "decision": "jotting",
        "cluster_size": 1,
    }
    reason = row["skip_reason"]
    rejection = {"rejection_id": digest(key, reason), "source_key": key, "reason": reason}
    return {
        "manifest": [row | changes],
        "candidates": [candidate] if turns else [],
        "rejected": [] if turns else [rejection | {"run_at": TIME}],
    }


def write(*sources, suffix=".jsonl", names=("manifest", "candidates", "rejected")):
    LEDGER.mkdir(exist_ok=True)
    for name in names:
        lines = (json.dumps(row) + "\n" for each in sources for row in each[name])
        (LEDGER / f"{name}{suffix}").write_text("".join(lines))
