"""What `draftpick replay --frontier` prints."""

from typing import TYPE_CHECKING

from draftpick._base.text import counted
from draftpick.cli.output import UNKNOWN, figure, print_table, say

if TYPE_CHECKING:
    from draftpick.replay import Baseline, Frontier, StrategyResult


def print_frontier(result: "Frontier") -> None:
    if result.simulated:
        say("These agents and prices are simulated. Give a file or a store with costs to learn about yours.")
    runs = f"{counted(result.runs, 'run')} of {counted(result.tasks, 'task')}"
    say(
        f"{counted(len(result.agents), 'agent')}; {result.strategy} at each budget, in {runs} from no history"
    )
    say()
    print_table(
        ["agent alone", "success", "cost"], ([a.name, *_cells(a)] for a in result.agents), align="<>>"
    )
    say()
    rows = (
        [f"{each.budget:g}", *_cells(each.one_attempt), *_cells(each.escalated)] for each in result.budgets
    )
    print_table(["budget per task", "success", "cost", "with escalation", "cost"], rows, align="<>>>>")
    say()
    say(f"A cost is the mean for a task. The best single agent is {result.best_agent.name}.")
    if result.partial_agents:
        some = counted(len(result.partial_agents), "agent")
        say(f"Some task types have no outcomes for {some}; in such a row, a random agent takes them.")
    if result.estimated_costs:
        say(f"For {counted(result.estimated_costs, 'outcome')} with no cost, the agent's mean was taken.")
    if escalated := [each.escalated for each in result.budgets if each.escalated]:
        say_what_escalation_assumes(escalated)
    else:
        say("To measure escalation, allow it, and give several agents' outcomes for one task_id.")


def say_what_escalation_assumes(results: "list[StrategyResult]") -> None:
    say("Escalation needs failures that can be noticed, as by tests or a judge. Here, every one is.")
    if assumed := max(each.assumed_rate for each in results):
        say(f"For up to {max(assumed, 0.01):.0%} of the retries, the agent has no outcome for that task.")
        say("Its recorded retries of other tasks stand in, or else its first attempts.")
        say("Those flatter escalation, since a task that has been failed is a hard one.")


def _cells(figures: "Baseline | None") -> list[str]:
    return [f"{figures.success_rate:.1%}", figure(figures.mean_cost, ".3g")] if figures else [UNKNOWN] * 2
