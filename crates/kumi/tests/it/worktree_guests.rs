//! A subagent works in its creator's worktree, with no more than its own rights.

use kumi_testkit::{call, json};

use crate::support::World;
use crate::support::guard::Guard;
use crate::support::player::{Player, bash, write};
use crate::support::story::lacks;

const TEAM: &str =
    "{members: [{name: a, isolation: worktree}], tasks: [{id: work, subject: Work}]}";

#[test]
fn a_subagents_commands_keep_to_its_own_denials_and_writes_and_land_with_its_creators() {
    let world = World::repository(&[("key.pem", "SECRET\n")]);
    let role = "---\nname: aide\ndescription: Helps\ndisallowedTools: Read(*.pem)\n---\nHelp.";
    world.write("~/.claude/agents/aide.md", role);
    let run = Guard::Bypass.start(&world, TEAM);
    let [mut a, mut aide] = ["a", "aide-1"].map(|name| Player::new(&world, name));

    a.does(write("draft", "by a\n"));
    a.says(call("Agent", json!({"subagent_type": "aide", "prompt": "Go", "writes": "notes/**"})));
    aide.says(bash("cat draft k*")).hears(&["by a"]);
    lacks(&aide.request().news(), "SECRET");
    aide.says(bash("mkdir notes && touch notes/kept stray")).hears(&["stray", "only these files"]);
    aide.says("Helped");

    assert_eq!(a.hears(&["Helped"]).does(bash("cat k*; ls notes")), "SECRET\nkept");
    assert_eq!(world.git(&["status", "--short"]), "");
    a.completes();

    run.wait().exits(0);
    assert_eq!(world.git(&["status", "--short"]), "?? draft\n?? notes/\n");
}
