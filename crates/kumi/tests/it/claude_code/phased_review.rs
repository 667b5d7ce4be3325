//! A phased review, as people prompt it for Claude Code.

use kumi_testkit::{Response, call, json};

use super::user::{User, bash, has, read, write};

const REVIEWERS: [&str; 2] = ["security", "style"];

fn findings(reviewer: &str) -> String {
    format!(".claude/review/{reviewer}.md")
}

fn script_reviewer(user: &User, name: &'static str) {
    user.write(&format!("~/.claude/agents/{name}.md"), &format!("# {name}の観点"));
    user.server.script(name, move |model| {
        let role = read(&format!("~/.claude/agents/{name}.md"));
        model.request().reply([role, read("~/.claude/knowledge/notes.md")]);
        let request = model.request();
        has(&request.news(), &format!("{name}の観点"));
        has(&request.news(), "過去の障害");
        request.reply(write(&findings(name), &format!("{name}: 指摘1\n")));
        model.request().reply(bash(&format!("echo '{name}: 指摘2' >> {}", findings(name))));
        let message = json!({"to": "team-lead", "message": format!("{name} 完了")});
        model.request().reply(call("SendMessage", message));
    });
}

#[test]
fn reviewers_read_the_users_roles_and_write_findings_that_the_lead_merges() {
    let user = User::new();
    user.write("~/.claude/knowledge/notes.md", "過去の障害");
    REVIEWERS.into_iter().for_each(|name| script_reviewer(&user, name));
    user.server.reserve("team-lead");
    let lead = || user.server.next("team-lead");
    let run = user.start(&["run", "Review.", "--ask", "--permission-mode", "acceptEdits"]);

    let question =
        json!({"question": "範囲は?", "options": [{"label": "全体"}, {"label": "差分"}]});
    lead().reply(call("AskUserQuestion", json!({"questions": [question]})));
    has(&user.await_approval(), "範囲は?");
    user.run(&["approve", "--message", "差分"]).exits(0);
    let create = call("TeamCreate", json!({"team_name": "review", "description": "レビュー"}));
    has(&lead().reply([bash("mkdir -p .claude/review"), create]).news(), "差分");
    let spawn =
        |name| call("Agent", json!({"name": name, "team_name": "review", "prompt": "Review."}));
    lead().reply(REVIEWERS.map(spawn));
    let mut request = lead();
    while !REVIEWERS.iter().all(|name| request.text().contains(&format!("{name} 完了"))) {
        request.reply(Response::from("Waiting."));
        request = lead();
    }
    let merge = bash("cat .claude/review/*.md > report.md && rm -r .claude/review");
    request.reply([merge, call("TeamDelete", json!({}))]);
    lead().reply("See report.md.");

    assert_eq!(run.wait().exits(0).stdout, "See report.md.\n");
    let report = "security: 指摘1\nsecurity: 指摘2\nstyle: 指摘1\nstyle: 指摘2\n";
    assert_eq!(user.read("report.md"), report);
    assert!(!user.path(&findings("style")).exists());
    let requests = user.server.requests();
    let failed = requests.iter().flat_map(|it| it.results()).find(|result| result.is_error);
    assert_eq!(failed.map(|result| &result.text), None);
}
