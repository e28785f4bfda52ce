"""`draftpick team`: pick a team, and record how it did."""

import warnings
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

import draftpick
from draftpick._base.records import ERRORS
from draftpick._base.text import counted
from draftpick.cli.options import State, list_option, scoring_options, with_state
from draftpick.cli.output import note, print_json, print_table, say
from draftpick.selector import Selector

_MEASURES = ("confidence", "duration", "cost")
_SETTLED_BEFORE = "This team was settled before; nothing changed."
_SHARE = click.FloatRange(0, 1)


@click.command("team")
@click.argument("words", nargs=-1, metavar="TEXT | --record TEAM_ID AGENT=RESULT...")
@click.option("--task-type", help="The primary domain.  [default: read from TEXT]")
@list_option("--domains", help="Secondary domains.")
@list_option("--traits", help="Traits that the task calls for.")
@click.option("--min-agents", type=click.IntRange(1), help="[default: 2, or --max-agents if less]")
@click.option("--max-agents", type=click.IntRange(1), help="[default: 5, or --min-agents if more]")
@click.option("--quality-priority", type=_SHARE, default=0.5, help="Over 0.5, speed and cost don't count.")
@click.option("--diversity", type=_SHARE, default=0.5, help="The chance that a later seat goes to variety.")
@click.option("--phase", help="Give the roles of this phase, such as design or verify.")
@list_option("--agents", help="Draw from these; new ones join the pool.")
@list_option("--exclude", help="Leave these out.")
@click.option(
    "--profiles",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="A YAML, JSON or TOML file whose `agents` are profiles to put in the pool.",
)
@click.option("--scorer", "--agent-selection", metavar="NAME", help="One that `draftpick plugins` lists.")
@click.option("--team-selector", metavar="NAME", help="[default: diverse]")
@click.option("--role-assigner", metavar="NAME", help="[default: domain-based]")
@click.option("--seed", type=int, help="Makes random choices repeatable.")
@click.option("--show-selection", is_flag=True, help="Explain each seat, on standard error.")
@click.option("--dry-run", is_flag=True, help="Change nothing; the team can't be recorded.")
@click.option(
    "--record", metavar="TEAM_ID", help="Record each member's result: 0 to 1, a kind of error, or none."
)
@click.option("--confidence", multiple=True, metavar="AGENT=P", help="With --record: its stated confidence.")
@click.option("--duration", multiple=True, metavar="AGENT=SECONDS", help="With --record: how long it took.")
@click.option("--cost", multiple=True, metavar="AGENT=COST", help="With --record: what it cost.")
@click.option("--cancel", metavar="TEAM_ID", help="Withdraw a team.")
@scoring_options
@with_state
def command(state: State, words: tuple[str, ...], **options: Any) -> None:
    """Pick a team with roles, or record how a team did.

    \b
      draftpick team "Review the payment API for auth flaws" --show-selection
      draftpick team --record TEAM_ID security-auditor=0.9 architect=0.4 ...
    """
    if options["record"] is not None:
        _refuse(options.keys() - {"record", *_MEASURES}, "can't go with --record")
        _record(state, options["record"], words, options)
    elif options["cancel"] is not None:
        _refuse(options.keys() - {"cancel"}, "can't go with --cancel")
        if words:
            raise click.UsageError("--cancel takes only the team's id")
        _cancel(state, options["cancel"])
    else:
        _refuse(set(_MEASURES), "needs --record")
        if len(words) != 1:
            raise click.UsageError("give the task's text as one argument, in quotes")
        _select(state, words[0], options)


def _refuse(names: set[str], why: str) -> None:
    context = click.get_current_context()
    for option in context.command.params:
        if option.name in names and context.get_parameter_source(option.name) is ParameterSource.COMMANDLINE:
            raise click.UsageError(f"{option.opts[0]} {why}")


def _select(state: State, text: str, options: dict[str, Any]) -> None:
    from draftpick.files.profiles import read_profiles

    reads_settings = options["scorer"] == "uct"
    if state.settings and not reads_settings:
        warnings.warn(f"of the built-in scorers, only uct reads {' and '.join(state.settings)}", stacklevel=1)
    profiles = [] if options["profiles"] is None else read_profiles(options["profiles"])
    team = state.change(
        lambda selector: _team_from(selector, text, profiles, options),
        joining=[*(profile.name for profile in profiles), *(options["agents"] or ())],
        dry_run=options["dry_run"],
        seed=options["seed"],
        strategy="uct" if reads_settings else None,  # or the configuration's would warn of them
    )
    if state.as_json:
        print_json(team.to_dict() | {"team_id": None} if options["dry_run"] else team.to_dict())
    else:
        print_table(("Agent", "Role"), team.roles.items(), align="<<")
        if not options["dry_run"]:
            say(f"Team id: {team.team_id}")
    if options["show_selection"]:
        _explain(team)


def _team_from(
    selector: Selector, text: str, profiles: "list[draftpick.AgentProfile]", options: dict[str, Any]
) -> "draftpick.plugins.TeamComposition":
    from draftpick.plugin_api.types import check_requirements
    from draftpick.plugins import Pipeline, TaskRequirements

    least, most = options["min_agents"], options["max_agents"]
    requirements = TaskRequirements(
        "",
        text,
        options["task_type"] or selector.classify(text),
        options["domains"] or [],
        options["traits"] or [],
        least or min(TaskRequirements.min_agents, most or TaskRequirements.min_agents),
        most or max(TaskRequirements.max_agents, least or 0),
        options["quality_priority"],
        options["diversity"],
    )
    check_requirements(requirements)  # before the pool is changed
    pipeline = Pipeline(selector, options["scorer"], options["team_selector"], options["role_assigner"])
    excluded = options["exclude"] or []
    if profiles or options["agents"]:
        selector.add_agents([*profiles, *(options["agents"] or ())])
    if options["agents"]:
        excluded = [*excluded, *set(selector.agents).difference(options["agents"])]
    return pipeline.select(requirements, excluded, options["phase"])


def _explain(team: "draftpick.plugins.TeamComposition") -> None:
    note()
    note(team.rationale)
    rows = [
        (pick.agent, team.roles[pick.agent], f"{pick.score:.3f}", f"{agent.elo_rating:.0f}", pick.reason)
        for agent, pick in zip(team.agents, team.picks, strict=True)
    ]
    print_table(("Agent", "Role", "Score", "Elo", "Reason"), rows, align="<<>><", err=True)
    note(
        f"Expected quality {team.expected_quality:.3f}, cost {team.expected_cost:g},"
        f" diversity {team.diversity_score:.2f}"
    )


def _record(state: State, team_id: str, words: tuple[str, ...], options: dict[str, Any]) -> None:
    results = _by_agent(words, ERRORS)
    measures = {name: _by_agent(options[name]) for name in _MEASURES}

    def record(selector: Selector) -> tuple[bool, dict[str, float], list[str]]:
        pipeline = draftpick.plugins.Pipeline(selector)
        is_first = pipeline.record(team_id, results, **measures)
        pool, bench = pipeline.context.agent_pool, pipeline.context.bench
        return is_first, {name: pool[name].elo_rating for name in results if name in pool}, list(bench)

    is_first, ratings, bench = state.change(record)
    if state.as_json:
        print_json({"recorded": is_first, "elo_ratings": ratings, "bench": bench})
    elif is_first:
        say(f"Recorded {counted(sum(result is not None for result in results.values()), 'result')}.")
        rows = [(name, f"{elo:.0f}", "benched" * (name in bench)) for name, elo in ratings.items()]
        print_table(("Agent", "Elo", ""), rows, align="<><")
    else:
        say(_SETTLED_BEFORE)


def _cancel(state: State, team_id: str) -> None:
    is_first = state.change(lambda selector: draftpick.plugins.Pipeline(selector).cancel(team_id))
    state.print({"cancelled": is_first}, "Cancelled." if is_first else _SETTLED_BEFORE)


def _by_agent(pairs: tuple[str, ...], words: tuple[str, ...] = ()) -> dict[str, Any]:
    figures: dict[str, Any] = {}
    for pair in pairs:
        name, _, figure = pair.rpartition("=")
        if name in figures:
            raise click.UsageError(f"{name!r} is given twice")
        try:
            figures[name] = None if figure == "none" else figure if figure in words else float(figure)
        except ValueError:
            name = ""
        if not name:
            hint = f"; an error is one of {', '.join(words)}" if words else ""
            raise click.UsageError(f"expected AGENT=NUMBER or AGENT=none, not {pair!r}{hint}")
    return figures
