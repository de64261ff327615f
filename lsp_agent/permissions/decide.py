"""Decides on one call, from the effects that its tool declares. It asks nothing and runs nothing."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from lsp_agent.permissions.paths import judge_access, judge_drafted_link
from lsp_agent.permissions.policy import ALLOW, Access, Call, Decision, Policy, strictest
from lsp_agent.permissions.rules import Rule, exact_rule, rules_for

__all__ = ["Access", "Call", "Decision", "Policy", "decide"]


def decide(policy: Policy, call: Call) -> Decision:
    """Returns whether `call` is allowed, needs the user's yes, or is denied."""
    decisions = list(_judge_tool(policy, call))
    if call.reaches:
        decisions.append(_judge_host(policy, call))
    for access in call.accesses:
        decisions.append(judge_access(policy, call.tool, access))
    changes = call.opaque or any(access.edits for access in call.accesses)
    if call.command is None:
        changes = changes or call.acts
    else:
        from lsp_agent.permissions.shell.judge import judge_command

        decisions.append(judge_command(policy, call, call.command))
        changes = changes or not decisions[-1].read_only
        if not changes:  # any other command is confined, or is permitted to read what it likes
            decisions += [judge_drafted_link(policy, target) for target in call.drafted_links]
    decision = strictest(decisions)
    if changes and policy.mode == "plan" and decision.outcome != "deny":
        cause = f", and {decision.reason}" if decision.outcome == "ask" else ""
        return Decision("deny", f"this task is read-only{cause}")
    return replace(decision, read_only=not changes)


def _judge_tool(policy: Policy, call: Call) -> Iterator[Decision]:
    """What follows from the tool and its subject, apart from paths and commands."""
    if rule := _covering(policy.deny, call):
        yield Decision("deny", f"the rule {rule} forbids it")
    if rule := _covering(policy.ask, call):
        yield Decision("ask", f"the rule {rule} asks about it")
    if policy.jail and call.opaque and (call.always_asks or not policy.sandbox):
        yield Decision("deny", f"the jail cannot confine what {call.tool} runs")
    if call.always_asks:
        unnamed = call.reaches and f"{call.reaches} is at a private address that the call did not name"
        yield Decision("ask", unnamed or f"{call.tool} always asks")
    elif call.opaque or (call.acts and call.command is None):
        allowing = (rule for rule in rules_for(policy.allow, call.tool) if rule.matches(call.subject))
        if policy.mode == "bypass":
            yield Decision("allow", "the mode is bypass")
        elif found := next(allowing, None):
            yield Decision("allow", f"the rule {found} allows it")
        else:
            why = (
                "runs code whose effects cannot be known beforehand"
                if call.opaque
                else "takes effect at once, with no proposal to review"
            )
            rules = (exact_rule(call.tool, call.subject),)
            # The user names a `Program`, such as a database client, for it to reach something outside.
            yield Decision("ask", f"{call.tool} {why}", rules, confinable=call.opaque and call.tool != "Program")


def _covering(rules: Sequence[str], call: Call) -> Rule | None:
    """The first `deny` or `ask` rule that covers the call's tool or subject."""
    tools = [call.tool]
    if call.command is not None:
        tools.append("Bash")
    if any(access.edits for access in call.accesses):
        tools.append("Edit")
    for rule in rules_for(rules, *tools):
        if rule.covers_all or (not call.accesses and rule.matches(call.subject)):
            return rule
    return None


def _judge_host(policy: Policy, call: Call) -> Decision:
    """Decides on a request to a host.

    A rule's pattern is matched against the host alone, or `*.example.com` would allow any URL that ends so.
    """

    def covering(rules: Sequence[str]) -> Rule | None:
        return next((rule for rule in rules_for(rules, call.tool) if rule.matches_host(call.reaches)), None)

    if rule := covering(policy.deny):
        return Decision("deny", f"the rule {rule} forbids it")
    if policy.sandbox and not policy.sandbox_network:
        return Decision("deny", "the sandbox has no network (the user could set `sandbox_network`)")
    if call.always_asks:
        return ALLOW  # the question is already there, and no rule answers it
    if rule := covering(policy.ask):
        return Decision("ask", f"the rule {rule} asks about it")
    if policy.mode == "bypass":
        return Decision("allow", "the mode is bypass")
    if rule := covering(policy.allow):
        return Decision("allow", f"the rule {rule} allows it")
    return Decision("ask", f"{call.reaches} is a new host", (exact_rule(call.tool, call.reaches),))
