"""``asyncingest show``"""

import click

from asyncingest.cli.options import flag, with_settings
from asyncingest.cli.terminal import console, print_json, print_table, printable, wants_json
from asyncingest.knowledge.episodes import messages_of
from asyncingest.knowledge.records import Episode
from asyncingest.ledger.records import Candidate
from asyncingest.search.lookup import show
from asyncingest.settings import Settings


@click.command("show")
@click.argument("id")
@flag("--session", "Print the episode's whole session.")
@with_settings
def command(id: str, session: bool, settings: Settings, as_json: bool) -> None:
    """Print an episode, or a whole session.

    ID is any unique prefix of a candidate_id, episode_key or source_key.
    """
    episodes = show(settings, id, session=session)
    if wants_json(as_json):
        print_json({"episodes": episodes})
        return
    for episode in episodes:
        _print_text(episode)
    if len(episodes) == 1:
        _print_fields(episodes[0])


def _print_text(c: Candidate) -> None:
    when = c.created_at[:16].replace("T", " ")
    parts = (c.episode_key or c.candidate_id)[:10], when, c.tool, c.topic
    click.secho(printable("  ".join(filter(None, parts))), fg="yellow", bold=True)
    for message in messages_of([Episode(c.episode, c.text, c.lines)]):
        click.secho(
            f"\n{message.role}", fg="cyan" if message.role == "user" else "green", bold=True
        )
        # Left for the terminal to wrap, so that a command can be copied whole.
        click.echo("  " + printable(message.text).replace("\n", "\n  "))
    click.echo()


def _print_fields(c: Candidate) -> None:
    fields = {
        "Errors": "\n".join(c.error_messages),
        "Failed": "\n".join(c.failed_solutions),
        "Cause": c.root_cause,
        "Fix": c.final_solution,
        "Checks": "\n".join(c.validation_commands + c.validation_results),
        "In the wiki": ", ".join(c.note_matches),
        "Duplicate of": c.duplicate_of[:10],
        "Source": f"{c.source_key[:10]}, episode {c.episode}, lines {c.lines[0]}-{c.lines[1]}",
    }
    console().rule(style="dim")
    print_table("", ("", ""), [row for row in fields.items() if row[1]])
