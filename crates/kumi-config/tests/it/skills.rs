use kumi_config::{Invocation, Piece};

use crate::fixture::Fixture;

#[allow(clippy::unwrap_used, reason = "part of the tests")]
fn expand(fixture: &Fixture, text: &str, arguments: &str) -> Vec<Piece> {
    fixture.write(".claude/skills/s/SKILL.md", text);
    let invocation = Invocation { arguments, session_id: "id", effort: None };
    fixture.load().skill("s").unwrap().expand(&invocation).unwrap()
}

#[test]
fn skills_and_commands_share_one_namespace() {
    let fixture = Fixture::trusted();
    fixture.write("~/.claude/skills/a/SKILL.md", "# The user's\n\nMore");
    fixture.write(".claude/skills/a/SKILL.md", "The project's");
    fixture.write(".claude/commands/a.md", "A command");
    let fields = "argument-hint: [file]\nallowed-tools: Read Bash(git add:*)\ndisable-model-invocation: on\ncontext: fork";
    fixture.write(".claude/commands/git/add.md", format!("---\n{fields}\n---\nAdd"));
    let config = fixture.load();
    assert_eq!(config.skill_listing(), "- a: The user's\n");
    let command = config.skill("/git:add").unwrap();
    assert_eq!(command.argument_hint.as_deref(), Some("[file]"));
    assert_eq!(command.allowed_tools, ["Read", "Bash(git add:*)"]);
    assert!(command.fork.as_ref().unwrap().background);
}

#[test]
fn arguments_go_in_by_position_and_by_name_in_one_pass() {
    let text = "---\narguments: first second third\n---\n$0|$ARGUMENTS[1]|$5|$second|$third|\\$0|${CLAUDE_SESSION_ID}|$HOME";
    let pieces = expand(&Fixture::trusted(), text, "'$1 x' b");
    assert_eq!(pieces, [Piece::Text("$1 x|b|$5|b||$0|id|$HOME".into())]);
}

#[test]
fn arguments_without_a_placeholder_are_appended() {
    assert_eq!(
        expand(&Fixture::trusted(), "Fix", "it's"),
        [Piece::Text("Fix\n\nARGUMENTS: it's".into())]
    );
}

#[test]
fn an_argument_cannot_add_or_extend_a_command() {
    let fixture = Fixture::trusted();
    let arguments = "a; !`echo b` $(echo c)";
    let pieces = expand(
        &fixture,
        "$ARGUMENTS !`echo $ARGUMENTS` wow!`no`\n```!\necho \"$ARGUMENTS\"\n```",
        arguments,
    );
    let [Piece::Text(prose), Piece::Command(bare), Piece::Text(_), Piece::Command(quoted)] =
        &pieces[..]
    else {
        panic!("{pieces:?}");
    };
    assert_eq!(prose.trim(), arguments);
    assert_eq!(
        [bare, quoted].map(|command| fixture.shell(command)),
        [(); 2].map(|()| format!("{arguments}\n"))
    );
}
