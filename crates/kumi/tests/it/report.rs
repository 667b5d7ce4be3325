//! `kumi report`, as a browser shows it.

use kumi_testkit::{Response, call, json};

use crate::support::story::{BYPASS, eventually, finish, has, lacks, query, send, write};
use crate::support::{Running, World, assigned, complete, entry};

/// The document that Chromium makes of the latest team's page.
fn rendered(world: &World) -> String {
    let page = world.run(&["report"]).exits(0).stdout;
    let mut browser = world.program("chromium");
    browser.args([
        "--headless",
        "--disable-gpu",
        "--disable-quic",
        "--no-first-run",
        "--disable-sync",
    ]);
    browser.args(["--disable-background-networking", "--disable-component-update", "--dump-dom"]);
    browser.args(rustix::process::geteuid().is_root().then_some("--no-sandbox"));
    browser.arg(format!("--user-data-dir={}", world.path("~/browser").display()));
    Running::start(browser.arg(format!("file://{}", page.trim_end()))).wait().exits(0).stdout
}

#[test]
fn the_page_has_the_whole_run_and_markup_in_it_stays_text() {
    const MARKUP: &str = "<img src=x onerror=alert(1)>";
    let world = World::repository(&[]);
    let team = json!({
        "members": [{"name": "writer"}, {"name": "checker"}],
        "tasks": [
            {"id": "write", "subject": format!("Subject </title>{MARKUP}"), "owner": "writer"},
            {"id": "check", "subject": "Check", "owner": "checker", "blockedBy": "write", "returns": "findings"},
        ],
    });
    world.server.respond(|request| match (request.who(), request.turns()) {
        ("writer", 0) => Response::new([
            write(&format!("{MARKUP}.txt"), "Line </pre><script>alert(2)</script>\n"),
            call("Note", json!({"text": format!("Note {MARKUP}")})),
            complete("write", &format!("Result {MARKUP}")),
        ]),
        ("checker", 0) => Response::new([
            send("writer", &format!("Mail {MARKUP}")),
            complete("check", &format!("[high] {MARKUP}.txt:1 Reason {MARKUP}")),
        ]),
        _ => "Heard.".into(),
    });
    world.run_team(&team.to_string(), BYPASS).exits(0);

    let document = rendered(&world);

    for section in ["findings", "timeline", "tasks", "cost", "mail", "changes"] {
        has(&document, &format!("<section id=\"{section}\">"));
    }
    let escaped = "&lt;img src=x onerror=alert(1)&gt;";
    for place in [
        "Note ",
        "Mail ",
        "Result ",
        "Reason ",
        "&lt;/title&gt;",
        "<code>",
        "<code class=\"wide\">",
    ] {
        has(&document, &format!("{place}{escaped}"));
    }
    has(&document, "1 finding: 1 high");
    has(&document, "+Line &lt;/pre&gt;&lt;script&gt;");
    has(&document, "Saved by caching");
    for loader in ["<img", "<script", "<link", "url(", "@import"] {
        lacks(&document, loader);
    }
}

#[test]
fn the_critical_path_goes_through_the_blocker_that_ended_last() {
    let world = World::new();
    let team = "{members: [name: a, name: b], tasks: [{id: slow, subject: S, owner: a}, {id: quick, subject: Q, owner: b},
        {id: aside, subject: A, owner: b, blockedBy: quick}, {id: last, subject: L, owner: a, blockedBy: [slow, quick]}]}";
    let run = world.start_team(team, &[]);
    let slow = world.server.next("a");
    slow.begin();
    world.server.next("b").reply(complete("quick", ""));
    let aside = world.server.next("b");
    slow.reply(complete("slow", ""));
    let last = world.server.next("a");
    aside.reply(complete("aside", ""));
    eventually("aside is completed", || {
        let tasks = query(&world, "status")["tasks"].clone();
        (entry(&tasks, "aside")["status"] == "completed").then_some(())
    });
    let live = world.run(&["report", "--output", "-"]).exits(0).stdout;
    last.reply(complete("last", ""));
    run.wait().exits(0);

    world.run(&["report", "--output", "page.html"]).exits(0);

    let page = world.read("page.html");
    let critical = page.split("<g class=\"work critical\"><title>").skip(1);
    assert_eq!(
        Vec::from_iter(critical.map(|rest| rest.split(':').next().unwrap())),
        ["slow", "last"]
    );
    has(&live, ">running</span>");
}

#[test]
fn a_team_with_no_tasks_or_a_paused_one_has_a_page_too() {
    let world = World::new();
    has(&world.run(&["report"]).exits(2).stderr, "team");
    world.server.respond(|request| match request.who() {
        "team-lead" => Response::from("Only words."),
        _ => finish(request).into(),
    });
    let page = || world.run(&["report", "-o", "-"]).exits(0).stdout;

    world.run(&["run", "Speak."]).exits(0);
    has(&page(), "Only words.");
    world.run(&["debate", "Why?", "--max-turns", "4"]).exits(3);
    has(&page(), ">paused</span>");
    has(&page(), &assigned(world.server.requests().last().unwrap()));
}
