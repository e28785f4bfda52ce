"""The schema's eight task types, with wider lists of keywords.

Each list starts with the schema's own words. Inflections are added when a classifier is built.
"""

from collections.abc import Iterable

from draftpick.config.entries import TaskType

GENERAL = "general"


def _words(listed: str) -> tuple[str, ...]:
    return tuple(word.strip() for word in listed.split(","))


_KEYWORDS = {
    "security": """security, auth, crypto, vulnerability, permission, authenticate, authentication,
        authorize, authorization, authorise, authorisation, unauthorized, unauthenticated, oauth, oidc, saml,
        sso, mfa, 2fa, jwt, rbac, access control, privilege, credential, password, encrypt, encryption,
        decrypt, cryptography, cryptographic, secure, insecure, vulnerable, vuln, cve, cwe, ghsa, owasp,
        exploit, attack, attacker, malicious, malware, threat, pentest, penetration test, xss, csrf, ssrf,
        xxe, rce, redos, sql injection, command injection, prompt injection, code injection,
        cross-site, path traversal, directory traversal, prototype pollution, open redirect,
        denial of service, buffer overflow, sanitize, sanitise, sanitization, harden, untrusted, csp,
        exfiltrate, exfiltration, spoof, phishing, brute force""",
    "testing": """test, coverage, validation, assertion, mock, unit test, integration test, regression test,
        smoke test, test case, test suite, testcase, tester, untested, e2e, end-to-end, flaky, flakiness,
        deflake, fixture, assert, fuzz, fuzzer, tdd, qa, pytest, unittest, jest, vitest, mocha, junit, rspec,
        cypress, playwright, selenium""",
    "architecture": """architecture, design, adr, structure, pattern, architect, architectural, redesign,
        refactor, restructure, reorganize, reorganise, decouple, modularize, modularise, abstraction,
        microservice, monolith, scalability, data model, domain model, system design, design pattern,
        decision record, dependency injection, separation of concerns, technical debt, tech debt,
        trade-off, centralize, centralise""",
    "implementation": """implement, code, function, feature, build, implementation, feat, bugfix, hotfix,
        add support""",
    "requirements": """requirement, story, use case, acceptance, criteria, user story, acceptance criteria,
        stakeholder, prd, backlog, epic, roadmap, specification, user need, user journey, business rule,
        business case, definition of done, feature request, mvp, elicit""",
    "deployment": """deploy, release, ci, cd, pipeline, docker, deployment, redeploy, ci/cd, devops,
        continuous integration, continuous delivery, dockerfile, containerize, containerise, kubernetes, k8s,
        helm, terraform, ansible, github action, jenkins, circleci, travis, roll out, roll back, canary,
        infrastructure, infra, provision, publish, dependabot, renovate""",
    "documentation": """document, readme, guide, api docs, comment, documentation, doc, undocumented,
        docstring, jsdoc, javadoc, tsdoc, rustdoc, tutorial, changelog, release notes, faq, how-to, handbook,
        walkthrough, quick start, getting started, wiki, typo, spelling, grammar, wording, reword, proofread,
        guideline, sphinx, mkdocs, docusaurus""",
}

# Words that lean toward a type but often turn up in others. They weigh less than the rest.
HINTS = {
    "security": _words(
        """login, secret, token, audit, bypass, leak, injection, escape, unsafe, advisory, certificate, tls,
        ssl, cors, sandbox, redact, sensitive, firewall, allowlist, denylist"""
    ),
    "testing": _words("spec, snapshot, stub, verify, benchmark, cover, reproduce, regression, harness"),
    "architecture": _words(
        """simplify, extract, rename, move, split, consolidate, unify, deduplicate, clean up, rework, rewrite,
        reuse, inline, unused, dead code, interface, layer, boundary, standardize, standardise"""
    ),
    "implementation": _words("bug, crash, debug, endpoint, algorithm, optimize, optimise"),
    "requirements": _words("scope, persona, prioritize, prioritise, proposal, rfc, milestone"),
    "deployment": _words(
        """workflow, container, staging, production, cluster, runner, artifact, packaging, bump, upgrade,
        dependency, deps, makefile, lockfile, lint, linter"""
    ),
    "documentation": _words(
        """example, explain, explanation, describe, description, clarify, mention, note, link, manual,
        instruction, translation, translate, markdown, md, blog, sentence, paragraph, section, guidance"""
    ),
}

# Words that nearly any task may hold. They weigh least, in a user's own lists too.
GENERIC = _words(
    "code, function, feature, build, add, create, fix, support, allow, handle, method, class, option, error"
)


def _task_type(name: str, preferred: str, capable: str, generic: tuple[str, ...] = ()) -> TaskType:
    keywords = (*_words(_KEYWORDS[name]), *HINTS[name], *generic) if name in _KEYWORDS else ()
    # Checking these hundreds of words at each import would slow every command; a test does it.
    task_type = object.__new__(TaskType)
    vars(task_type).update(
        type=name,
        keywords=tuple(dict.fromkeys(keywords)),
        preferred_agents=_words(preferred),
        capable_agents=_words(capable),
    )
    return task_type


class _BuiltInTypes(tuple[TaskType, ...]):
    """A tuple that stays the same object when it is copied or pickled."""

    def __reduce__(self) -> str:
        return "BUILT_IN_TASK_TYPES"


BUILT_IN_TASK_TYPES: tuple[TaskType, ...] = _BuiltInTypes(
    (
        _task_type("security", "security-auditor, architect", "test-engineer, code-reviewer"),
        _task_type("testing", "test-engineer", "software-implementer, security-auditor"),
        _task_type("architecture", "architect, api-designer", "requirements-analyst"),
        _task_type("implementation", "software-implementer", "test-engineer, architect", GENERIC),
        _task_type("requirements", "requirements-analyst", "product-manager, architect"),
        _task_type("deployment", "devops-engineer", "software-implementer"),
        _task_type("documentation", "technical-writer", "software-implementer, architect"),
        _task_type(GENERAL, "software-implementer", "all"),
    )
)


def is_built_in(task_type: TaskType) -> bool:
    """Return whether a type is one of those, perhaps with more keywords. Its lists then shut nobody out."""
    lists = task_type.type, task_type.preferred_agents, task_type.capable_agents
    return any(
        lists == (each.type, each.preferred_agents, each.capable_agents)
        and (task_type is each or set(task_type.keywords).issuperset(each.keywords))
        for each in BUILT_IN_TASK_TYPES
    )


def own_agents(task_types: Iterable[TaskType]) -> set[str]:
    """Return the agents that the user's own types list."""
    own = [each for each in task_types if not is_built_in(each)]
    return {name for each in own for name in (*each.preferred_agents, *each.capable_agents)}


# The agents that those types name, which fill a pool until it is given a real one.
STAND_INS = sorted(
    {name for each in BUILT_IN_TASK_TYPES for name in (*each.preferred_agents, *each.capable_agents)}
    - {"all"}
)
