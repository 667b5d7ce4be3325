description: Find the cause of a bug by testing rival hypotheses
inputs:
  symptom:
    description: What goes wrong
  hypotheses:
    description: How many rival hypotheses to test
    default: 5

brief: |
  The team is looking for the cause of this, and is not to fix it:

  {{symptom}}

  The first plausible story is often wrong, so rival hypotheses are tested apart and then set
  against each other. Evidence is a file:line, or a command with what it printed. Keep what you saw
  apart from what you infer. Whatever your commands change in the project is thrown away, so
  experiment freely, with the edit and the run in one command.

members:
  - name: detective
    tools: &tools [Read, Grep, Glob, Bash]
    disallowedTools: &no-new-work [TaskCreate, TaskList]
  - name: investigator
    count: "{{hypotheses}}"
    tools: *tools
    disallowedTools: *no-new-work

tasks:
  - id: frame
    subject: Frame the hypotheses
    owner: detective
    description: |
      Try once to reproduce the symptom, and look over the code and the recent commits that it
      involves. Do not solve it. Then number up to {{hypotheses}} hypotheses, from 1. Make them
      rivals: different mechanisms, not one idea in several wordings, and not all in the obvious
      place. For each, say where to look and what observation would rule it out. Give fewer rather
      than pad the list. Open your result with how to reproduce the symptom, or what you tried.
  - id: investigate
    subject: Test your hypothesis
    each: investigator
    blockedBy: frame
    description: |
      Yours is the hypothesis with the number in your name. If there is none, say so and complete
      the task at once. Work alone, with no notes or messages, so that nobody is led by another.
      Try first to rule it out. If it holds, trace the whole chain from cause to symptom, and show
      that removing the cause removes the symptom. Open your result with the hypothesis and one
      word, confirmed, refuted or open, and then give the evidence.
  - id: refute
    subject: Try to refute the others
    each: investigator
    blockedBy: investigate
    description: |
      Attack each hypothesis below that still stands, other than your own. Does it explain all of
      the symptom, including when it does not appear? Does it predict something that you can show
      to be false? Is it only an effect of another cause? Check the evidence yourself, and message
      its owner only if an answer would settle the matter. For each, say whether it fell or
      survived, and what you did. If another explains the facts better than yours, say so.
  - id: findings
    subject: Write up what survived
    owner: detective
    blockedBy: [investigate, refute]
    output: findings.md
    description: |
      Weigh evidence, not votes, and check for yourself any fact that is in dispute. Your result is
      saved as a Markdown file, for somebody who saw none of this. Give it these sections:
      Symptom, with how to reproduce it; Cause, with the chain of evidence and how sure it is;
      Suggested fix, with the test that would prove it; Ruled out, with the fact that felled each
      hypothesis; and Still open. If several survived, or none did, say so, and name the experiment
      that would decide.
