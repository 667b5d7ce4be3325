description: Review a change for security, performance and tests
inputs:
  rev:
    description: A commit, branch or range; by default uncommitted work, else this branch
    default: ""
brief: |
  The team is reviewing the change below. Judge the change, not the code around it, but read that
  code wherever the verdict depends on it. A finding is a fault that you can show: give its severity
  (critical, high, medium or low), file:line, what goes wrong and when, and the fix. Leave out style,
  praise and guesses. Having no findings is a good result; say so plainly.
context:
  - diff: "{{rev}}"
members:
  - {name: security, tools: [Read, Grep, Glob]}
  - {name: performance, tools: [Read, Grep, Glob]}
  - {name: tests, tools: [Read, Grep, Glob]}
  - {name: editor, tools: [Read, Grep, Glob]}
tasks:
  - id: security
    subject: Review the change for security
    owner: security
    description: |
      Follow untrusted input to where it is used: injection into queries, commands, paths or pages;
      missing authentication or authorisation; leaked secrets; unsafe parsing; weakened checks.
  - id: performance
    subject: Review the change for performance
    owner: performance
    description: |
      Look for work that grows faster than its input, I/O or queries in loops, unbounded memory,
      blocking or locks on a hot path, and leaks. Say at what size each one starts to matter.
  - id: tests
    subject: Review the change for correctness and tests
    owner: tests
    description: |
      Look for wrong logic, unhandled errors and edge cases, and callers that the change breaks.
      Then name changed behaviour that no test covers, and tests that could not fail.
  - id: report
    subject: Merge the reviews into one report
    owner: editor
    blockedBy: [security, performance, tests]
    description: |
      Your result is the report that the author reads. Open with a one-line verdict. Then list the
      findings, most severe first, each with its severity, file:line, reason and fix. Merge those
      that are the same, drop any that the diff disproves, and add none of your own.
