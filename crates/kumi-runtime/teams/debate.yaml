description: Argue a question out in rounds, and give a verdict that keeps the dissent
inputs:
  question:
    description: What to decide
  rounds:
    description: How many rounds to argue
    default: 3

brief: |
  The team is debating this question, so that the user can decide it well:

  {{question}}

  The aim is the right answer, not a win or an agreement. Argue from specifics: numbers, failure
  cases and, where the question is about this project, its code, with file:line. Say which of your
  claims are assumptions. Change your mind for a better argument, never because you are outnumbered.

members:
  - name: advocate
    tools: &read-only [Read, Grep, Glob]
    disallowedTools: &no-new-work [TaskCreate, TaskList]
    prompt: |
      Make the strongest honest case for the proposal, or for the first option that the question
      names. If it names none, argue for the answer that most experts would give.
  - name: challenger
    tools: *read-only
    disallowedTools: *no-new-work
    prompt: |
      Make the strongest honest case for the best alternative to the proposal, the first option
      named, or the usual answer. It may be one that nobody has named, or changing nothing.
  - name: red-team
    tools: *read-only
    disallowedTools: *no-new-work
    prompt: |
      Take no side. Suppose that each option was chosen and had failed a year later, and say how.
      Go after the assumptions that both sides share, and hardest after whichever side is ahead.
  - name: judge
    tools: *read-only
    disallowedTools: *no-new-work

tasks:
  - id: argue
    subject: Argue your case
    each: [advocate, challenger, red-team]
    rounds: "{{rounds}}"
    description: |
      Your result is your statement, of at most 300 words. After the first round, answer the
      strongest point against you, by its author's name, and concede what you must. If one fact
      from another member would change your statement, ask for it with SendMessage and
      expects_reply. The judge reads only the last round, so make that statement stand alone: your
      position, its best evidence, what you conceded, and what would change your mind.
  - id: verdict
    subject: Give the verdict
    owner: judge
    blockedBy: argue
    description: |
      Judge by the strength of the evidence, not by who agrees. Your result is what the user reads,
      under these headings. Verdict: the decision in one sentence, and how sure you are. Why: the
      two or three arguments that decided it. Dissent: each objection that was not answered, under
      its author's name and as strongly as they put it. Reconsider if: what would reverse the
      decision, and the cheapest way to find out.
