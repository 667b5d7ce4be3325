//! `kumi review`: who reviews, and what becomes of their findings.

use std::collections::BTreeSet;
use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use kumi_testkit::{Request, Value, Wire, call, json};

use crate::support::story::{finish, has, lacks};
use crate::support::{Finished, Running, World, assigned, complete};

/// A repository with three uncommitted lines in app.py.
fn changed() -> World {
    let world = World::repository(&[("app.py", "start()\n"), ("lib.py", "one\ntwo\n")]);
    world.write("app.py", "start()\nname = input()\neval(name)\n");
    world
}

/// Has each named member hand in its text, and the others find nothing.
fn answer(world: &World, answers: &'static [(&str, &str)]) {
    world.server.respond(move |request| {
        let own = answers.iter().find(|(name, _)| *name == request.who());
        complete(&assigned(request), own.map_or("No findings.", |(_, text)| text))
    });
}

fn review(world: &World, args: &[&str]) -> Finished {
    world.run(&[&["review", "--output-format", "json"], args].concat())
}

fn places(findings: &Value) -> Vec<String> {
    let place =
        |it: &Value| format!("{} {}:{}", it["severity"], it["file"], it["line"]).replace('"', "");
    findings.as_array().unwrap().iter().map(place).collect()
}

fn askers(world: &World) -> BTreeSet<String> {
    world.server.requests().iter().map(|request| request.who().to_owned()).collect()
}

const MIXED: &[(&str, &str)] = &[
    (
        "security",
        "[critical] app.py:3 Runs the user's input.\nFix: Parse it.\n\n[high] app.py:2 Blocks for ever.",
    ),
    (
        "performance",
        "[high] app.py:99 A slow loop.\n[high] ghost.py:1 A leak.\n[low] b/lib.py:2 Recomputed.",
    ),
    (
        "tests",
        "I ran nothing.\n[medium] app.py:3 Crashes on an empty name.\n[low] app.py:2 Untested.",
    ),
    (
        "editor",
        "Do not merge.\n[refuted] app.py:2 (security) It has a timeout.\n[refuted] lib.py:1 Nobody said so.",
    ),
];

#[test]
fn findings_are_checked_merged_and_challenged_in_four_requests() {
    let world = changed();
    answer(&world, MIXED);

    let result = review(&world, &[]).exits(0).json();

    assert_eq!(places(&result["findings"]), ["critical app.py:3", "low app.py:2", "low lib.py:2"]);
    let merged = json!({
        "severity": "critical", "file": "app.py", "line": 3, "reason": "Runs the user's input.", "fix": "Parse it.",
        "also": [{"reason": "Crashes on an empty name.", "fix": null}], "reviewers": ["security", "tests"],
    });
    assert_eq!(result["findings"][0], merged);
    let dismissed = &result["dismissed_findings"];
    assert_eq!(places(dismissed), ["high app.py:2", "high app.py:99", "high ghost.py:1"]);
    assert_eq!(dismissed[0]["dismissed"], "Refuted by editor: It has a timeout.");
    for kept in ["Do not merge.", "I ran nothing.", "Nobody said so."] {
        has(result["result"].as_str().unwrap(), kept);
    }
    let requests = world.server.requests();
    assert_eq!(requests.len(), 4);
    has(&requests[0].system(), "\n3 +eval(name)\n");
    has(&requests[0].news(), "[SEVERITY] PATH:LINE");
    has(&requests[3].news(), "Blocks for ever.");
}

#[test]
fn a_finished_review_is_printed_again_in_any_format_against_the_lines_that_it_saw() {
    let world = changed();
    answer(&world, MIXED);
    let text = world.run(&["review"]).exits(0).stdout;
    world.write("app.py", "");
    world.git(&["rm", "--quiet", "lib.py"]);
    world.git(&["commit", "--quiet", "--all", "--message=Move on"]);
    let again = |format| world.run(&["resume", "--output-format", format]).exits(0);

    assert!(text.starts_with("Do not merge."));
    has(&text, "3 findings: 1 critical, 2 low");
    has(&text, "CRITICAL  app.py:3  (security, tests)\n  Runs the user's input.\n  Fix: Parse it.");
    assert_eq!(again("text").stdout, text);
    has(&again("markdown").stdout, "- **critical** `app.py:3` (security, tests)");
    let run = &again("sarif").json()["runs"][0];
    assert_eq!(run["results"].as_array().unwrap().len(), 3);
    assert_eq!(run["results"][0]["level"], "error");
    assert_eq!(run["results"][0]["locations"][0]["physicalLocation"]["region"]["startLine"], 3);
    world.run(&["resume", "--fail-on", "critical"]).exits(1);
    assert_eq!(world.server.requests().len(), 4);
}

#[test]
fn fail_on_counts_only_findings_that_stand() {
    let world = changed();
    answer(
        &world,
        &[
            (
                "security",
                "[critical] app.py:3 Wrong.\n[critical] app.py:4 Past the end.\n[medium] app.py:1 Right.",
            ),
            ("editor", "[refuted] app.py:3 It is checked."),
        ],
    );

    review(&world, &["--fail-on", "high"]).exits(0);
    let run = review(&world, &["--fail-on", "medium"]).exits(1);

    has(&run.stderr, "--fail-on medium matched 1 finding");
    assert_eq!(
        [&run.json()["subtype"], &run.json()["is_error"]],
        [&json!("error_findings"), &json!(true)]
    );
}

#[test]
fn answers_in_prose_are_all_shown_and_the_run_succeeds() {
    let world = changed();
    world.server.respond(|request| format!("In the view of {}, eval is unwise.", request.who()));

    let run = world.run(&["review", "--fail-on", "low"]).exits(0);

    for name in ["security", "performance", "tests", "editor"] {
        has(&run.stdout, &format!("In the view of {name}, eval is unwise."));
    }
    has(&run.stderr, "--fail-on cannot judge answers in prose: security, performance, tests");
}

#[test]
fn a_reviewer_that_fails_is_named_and_the_others_are_heard() {
    let world = changed();
    world.server.respond(|request| match request.who() {
        "tests" => call(
            "TaskUpdate",
            json!({"taskId": assigned(request), "status": "failed", "result": "Lost."}),
        ),
        _ => complete(&assigned(request), "[high] app.py:3 Unsafe."),
    });

    let run = world.run(&["review"]).exits(1);
    let sarif = world.run(&["resume", "--output-format", "sarif"]).exits(1).json();

    has(&run.stdout, "HIGH  app.py:3  (security, performance)");
    has(&run.stdout, "Task review.tests failed: Lost.");
    assert_eq!(sarif["runs"][0]["invocations"][0]["executionSuccessful"], false);
}

#[test]
fn a_quick_review_is_one_request() {
    let world = changed();
    answer(&world, &[("reviewer", "[high] app.py:3 Unsafe.")]);

    let result = review(&world, &["--quick"]).exits(0).json();

    assert_eq!(places(&result["findings"]), ["high app.py:3"]);
    assert_eq!(result["num_turns"], 1);
}

#[test]
fn reviewers_join_by_stack_and_by_name_and_none_can_edit() {
    let world = changed();
    world.write("web/Page.tsx", "export {}\n");
    world.write(
        "~/.claude/agents/api.md",
        "---\nname: api\ndescription: Reviews\npermissionMode: acceptEdits\n---\nMind the API.\n",
    );
    world.write(
        "~/.claude/agents/style.md",
        "---\nname: style\ndescription: Reviews\ntools: Read, Edit, Bash\n---\nMind style.\n",
    );
    world.server.respond(|request| match request.turns() {
        0 => call("Write", json!({"file_path": "mine.txt", "content": ""})),
        _ => finish(request),
    });

    review(
        &world,
        &["--agent", "api", "--agent", "style", "--permission-mode", "bypassPermissions"],
    )
    .exits(0);

    let expected =
        ["agent-api", "agent-style", "editor", "frontend", "performance", "security", "tests"];
    assert_eq!(Vec::from_iter(askers(&world)), expected);
    has(&world.server.requests_from("agent-api")[0].text(), "Mind the API.");
    let can_edit = |request: &Request| {
        ["Write", "Edit", "Bash"].iter().any(|tool| request.tools().contains(tool))
    };
    assert!(!world.server.requests().iter().any(can_edit) && !world.path("mine.txt").exists());
    has(&review(&world, &["--agent", "apj"]).exits(2).stderr, "there is no agent `apj`");
}

#[test]
fn paths_narrow_the_change_from_any_folder() {
    let world = changed();
    world.write("sub dir/a.py", "inside()\n");
    fs::remove_file(world.path("lib.py")).unwrap();
    answer(&world, &[("reviewer", "[high] lib.py:2 This was needed.")]);
    let shown = || world.server.requests().last().unwrap().system();

    Running::start(world.kumi(&["review", "--quick", "."]).current_dir(world.path("sub dir")))
        .wait()
        .exits(0);
    has(&shown(), "+inside()");
    lacks(&shown(), "eval");
    let result = review(&world, &["--quick", "--", "lib.py"]).exits(0).json();
    lacks(&shown(), "inside");
    assert_eq!(places(&result["findings"]), ["high lib.py:2"]);
    has(&review(&world, &["HEAD", "ap.py"]).exits(2).stderr, "there is no file or folder ap.py");
    has(&review(&world, &["../home"]).exits(2).stderr, "outside the project");
}

const PATCH: &str = "\
diff --git a/app.py b/app.py
--- a/app.py
+++ b/app.py
@@ -1 +1,2 @@
 start()
+from_the_pull_request()
diff --git a/lib.py b/my lib.py
similarity index 100%
rename from lib.py
rename to my lib.py
diff --git a/new.css b/new.css
new file mode 100644
--- /dev/null
+++ b/new.css
@@ -0,0 +1 @@
+a {}
";

#[test]
fn a_pull_request_comes_through_gh_and_need_not_be_checked_out() {
    let world = changed();
    world.write("~/patch", PATCH);
    let gh = "#!/bin/sh\ncase \"$1 $2 $3\" in\n'pr diff 7') cat ~/patch;;\n'pr view 7') echo 0123456789;;\n*) echo no such pull request >&2; exit 1;;\nesac\n";
    world.write("~/bin/gh", gh);
    fs::set_permissions(world.path("~/bin/gh"), Permissions::from_mode(0o755)).unwrap();
    let path = format!("{}:{}", world.path("~/bin").display(), std::env::var("PATH").unwrap());
    let run = |args: &[&str]| {
        let mut kumi = world.kumi(&[&["review", "--output-format", "json", "--pr"], args].concat());
        Running::start(kumi.env("PATH", &path)).wait()
    };
    answer(&world, &[("frontend", "[high] new.css:1 Empty.\n[high] app.py:3 Only on disk.")]);

    let result = run(&["7"]).exits(0).json();

    assert_eq!(places(&result["findings"]), ["high new.css:1"]);
    let shown = world.server.requests()[0].system();
    has(&shown, "2 +from_the_pull_request()");
    has(&shown, "The files on disk are at another version");
    lacks(&shown, "eval");
    run(&["7", "app.py"]).exits(0);
    lacks(&world.server.requests().last().unwrap().system(), "new.css");
    has(&run(&["8"]).exits(2).stderr, "no such pull request");
}

#[test]
fn a_diff_larger_than_the_context_is_reviewed_whole_in_parts() {
    let mut world = changed();
    world.wire = Wire::Chat;
    world.server.set_context_limit(8192);
    let lines =
        |name: &str, count| String::from_iter((1..=count).map(|n| format!("call_{name}({n})\n")));
    world.write("big.py", &lines("big", 1500));
    world.write("small.py", &lines("small", 40));
    world.write("wide.js", &"組x".repeat(5000));
    world.write("logo.png", "\0\0");
    world.server.respond(|request| {
        let sees = request.system().contains("1500 +call_big(1500)")
            && request.who().starts_with("security");
        complete(&assigned(request), if sees { "[high] big.py:1500 Last." } else { "No findings." })
    });

    let run = review(&world, &["--model", "scripted"]).exits(0);

    let requests = world.server.requests();
    for lens in ["security", "performance", "tests"] {
        let own = requests.iter().filter(|request| request.who().starts_with(lens));
        let seen: String = own.map(Request::system).collect();
        assert!((1..=1500).all(|n| seen.contains(&format!("\n{n} +call_big({n})\n"))));
        assert!(seen.contains("+call_small(40)") && seen.contains("+eval(name)"));
        assert_eq!(seen.matches('組').count(), 5000);
    }
    assert!(requests.len() > 12 && requests.iter().all(|request| request.turns() == 0));
    assert_eq!(places(&run.json()["findings"]), ["high big.py:1500"]);
    has(&run.stderr, "too large for one conversation");
    has(&run.stderr, "logo.png");
}

#[test]
fn a_lead_starts_a_review_by_name_and_its_findings_are_judged() {
    let world = changed();
    let start = call("TeamCreate", json!({"team": "review", "vars": {"depth": "quick"}}));
    world.server.script("team-lead", move |model| {
        model.request().reply(start);
        model.request().reply("Waiting.");
        model.request().reply("It is unsafe.");
    });
    answer(&world, &[("reviewer", "[high] app.py:3 Unsafe.")]);

    let run = world.run(&["run", "Review it.", "--fail-on", "high"]).exits(1);

    assert_eq!(run.stdout, "It is unsafe.\n");
}

/// What is wrong with a SARIF log, by the schema in the package that scripts/test installs.
fn violations(world: &World, log: &str) -> String {
    const PACKAGE: &str = "../../target/tools/npm/lib/node_modules/@microsoft/jest-sarif";
    const SCRIPT: &str = "
        const ajv = new (require('ajv'))({schemaId: 'auto', format: 'full'});
        ajv.addMetaSchema(require('ajv/lib/refs/json-schema-draft-04.json'));
        ajv.validate(require('./lib/schemas/sarif-2.1.0-rtm.5.json'), JSON.parse(process.argv[1]));
        console.log(JSON.stringify(ajv.errors));";
    let package = Path::new(env!("CARGO_MANIFEST_DIR")).join(PACKAGE);
    assert!(package.is_dir(), "the schema is missing: run scripts/test --install-only");
    Running::start(world.program("node").current_dir(package).args(["-e", SCRIPT, log]))
        .wait()
        .exits(0)
        .stdout
}

#[test]
fn sarif_is_valid_by_the_official_schema() {
    let world = changed();
    let clean = World::repository(&[]);
    world.write("a b#%.py", "odd\n");
    answer(
        &world,
        &[(
            "security",
            "Prose {0}.\n[high] a b#%.py:1 See [this](x).\n[low] app.py:1\n[low] no.py:1 Gone.",
        )],
    );
    let logs = [&world, &clean].map(|it| it.run(&["review", "--output-format", "sarif"]).exits(0));
    let location = &logs[0].json()["runs"][0]["results"][0]["locations"][0]["physicalLocation"];
    assert_eq!(location["artifactLocation"]["uri"], "a%20b%23%25.py");

    for log in &logs {
        assert_eq!(violations(&world, &log.stdout), "null\n");
    }
    has(&violations(&world, &logs[0].stdout.replace("\"error\"", "\"grave\"")), "level");
}
