description: Build something from a specification, in parallel, with each task verified and reviewed
inputs:
  spec:
    description: A sentence, a spec file, a Markdown checklist or a folder of Claude Code task files
  builders:
    description: How many members build beside the architect
    default: 2
requires: edits

brief: |
  The team is building what the context below asks for: all of it, and nothing besides.

  If you are building: others are working in the same tree, against the same interfaces. Keep to
  your task's files. If an interface is wrong, message the member that depends on it; do not change
  it quietly. Leave no stub or placeholder, and never weaken a test to make it pass. Say in your
  result what now exists and anything that a later task would not expect.

  If you are reviewing: read the changes against what the task asked for. Send them back for a
  missing requirement, a fault that you can show, a broken interface or a test that cannot fail,
  and say exactly what must change. Do not send them back over taste.
context:
  - textOrPath: "{{spec}}"

members:
  - name: architect
  - name: builder
    count: "{{builders}}"
  - name: reviewer
    tools: [Read, Grep, Glob, Bash]

tasks:
  - id: plan
    subject: Plan the work
    owner: architect
    subtasks: {review: reviewer}
    description: |
      Read enough of the project to know its layout, its conventions and how its tests are run.
      Change nothing yet. Then list the work with TaskCreate, all in one reply, in three layers:

      1. Interfaces: one small task for the types, signatures and wiring that the others share,
         and for any file that several would otherwise edit, such as a manifest or an index.
      2. The parts, each blocked by the interfaces, and by another part only if it needs its code.
      3. Tests across the parts, blocked by the parts that they exercise.

      Give each task:
      - `id`: a short word, for the `blockedBy` of later tasks
      - `description`: the behaviour, edge cases and names. Its owner has seen only the request
      - `writes`: its files, unit tests included. Tasks whose files overlap cannot run together
      - `verify`: a quick command that fails now and passes once this task alone is done

      Give no `owner`. Kumi hands each task to a free member, and has it reviewed. Use as few
      tasks as keep the members busy; a small job is one task. If the request is a checklist or a
      task list, keep its ids and dependencies, cover every open item, and skip those that are done.

      Your result goes to every builder: give the design, and the decisions that they must share.
  - id: accept
    subject: Check the whole against the request
    owner: reviewer
    blockedBy: plan
    description: |
      Each piece has been checked alone. Now run the project's tests, and go through the request
      one requirement at a time, finding the code that meets it. If any is unmet, or the pieces do
      not fit together, fail this task and say what is missing. Otherwise your result is what the
      user reads: what was built and where, what you ran, and the decisions they should know of.
