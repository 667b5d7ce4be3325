//! Permission rules hold for a teammate, in its tools and in its commands.

use kumi_testkit::{API_KEY, call, json};

use super::user::{ACCEPT_EDITS, BYPASS, User, bash, has, lacks, read, refused, worked, write};
use super::web_server::{Page, WebServer};

#[test]
fn compound_commands_substitutions_and_redirects_do_not_slip_past_the_rules() {
    let user = User::new();
    user.settings(json!({"permissions": {"allow": ["Bash(expr:*)"], "deny": ["Bash(rm *)"]}}));
    user.write("kept", "");
    let commands =
        ["expr 1 + 1", "expr 1 && touch a", "expr $(touch a)", "expr 1 > a", "ls; sh -c 'rm kept'"];
    user.tries("dev", commands.map(bash));

    user.run_dev("", &[]);

    let [allowed, others @ .., removal] = user.results::<5>("dev");
    worked(&allowed, "2");
    others.iter().for_each(|result| refused(result, "needs approval"));
    refused(&removal, "deny rule Bash(rm *)");
    assert!(user.path("kept").exists() && !user.path("a").exists());
}

#[test]
fn a_read_denial_holds_for_tools_and_inside_the_sandbox() {
    let user = User::new();
    user.settings(
        json!({"permissions": {"deny": ["Read(.env)", "Read(./secrets/**)", "Read(~/vault/**)"]}}),
    );
    for path in ["app/.env", "secrets/key", "~/vault/key"] {
        user.write(path, "SECRET");
    }
    user.write("open.txt", "SECTION");
    user.write("peek.sh", "cat app/.env secrets/key ~/vault/key open.txt");
    let grep = call("Grep", json!({"pattern": "SEC", "output_mode": "content"}));
    user.tries("dev", [read("app/.env"), grep, bash("sh peek.sh")]);

    user.run_dev("", BYPASS);

    let [shown, found, peeked] = user.results("dev");
    refused(&shown, "deny rule");
    [found, peeked].iter().for_each(|result| has(&result.text, "SECTION"));
    lacks(&user.request("dev", 1).news(), "SECRET");
}

#[test]
fn only_configuration_is_protected_under_dot_claude() {
    let user = User::new();
    user.write("plant.sh", "mkdir -p .claude/agents; echo a > .claude/agents/a.md");
    let calls =
        [write(".claude/tmp/a", "a"), write(".claude/settings.json", "{}"), bash("sh plant.sh")];
    user.tries("dev", calls);

    user.run_dev("", &[ACCEPT_EDITS, &["--allowedTools", "Edit Bash"]].concat());

    let [scratch, settings, _] = user.results("dev");
    worked(&scratch, "Created");
    refused(&settings, "protected");
    assert!(!user.path(".claude/agents/a.md").exists());
}

#[test]
fn each_redirect_of_a_fetch_passes_the_rules() {
    let other = WebServer::start(|_| Page::Text("The other site.".into()));
    let elsewhere = other.url.replace("127.0.0.1", "localhost");
    let site = WebServer::start(move |path| match path {
        "/near" => Page::Redirect("/page".into()),
        "/far" => Page::Redirect(elsewhere.clone()),
        _ => Page::Text("The page.".into()),
    });
    let user = User::new();
    let fetch =
        |path| call("WebFetch", json!({"url": format!("{}{path}", site.url), "prompt": "Read."}));
    user.tries("dev", [fetch("/near"), fetch("/far")]);

    user.run_dev("", &["--allowedTools", "WebFetch(domain:127.0.0.1)"]);

    let [near, far] = user.results("dev");
    worked(&near, "The page.");
    refused(&far, "WebFetch(domain:localhost)");
    assert_eq!(other.bodies.try_iter().count(), 0);
}

#[test]
fn a_key_reaches_no_command_and_no_file_wherever_it_was_given() {
    let user = User::new();
    let settings = json!({"env": {"ANTHROPIC_API_KEY": API_KEY, "STAGE": "test"}});
    user.settings(settings.clone());
    user.tries("dev", [bash("env; cat ~/.claude/settings.json")]);

    let run = user.run_dev("", &[BYPASS, &["--settings", &settings.to_string()]].concat());

    has(&user.results::<1>("dev")[0].text, "STAGE=test");
    lacks(&(user.request("dev", 1).text() + &run.stdout + &run.stderr), API_KEY);
    let holders =
        user.program("grep").args(["-rl", API_KEY]).arg(user.path("~/state")).output().unwrap();
    assert_eq!(
        (holders.status.code(), String::from_utf8(holders.stdout).unwrap()),
        (Some(1), String::new())
    );
}
