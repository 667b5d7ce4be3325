use kumi_core::PermissionMode::*;
use kumi_permissions::{Decision, Rules};

use crate::member::Verdict::*;
use crate::member::{expect, member, reason};

#[test]
fn the_read_only_set_runs_unasked_in_the_working_directories() {
    let commands = [
        "ls",
        "ls -la src/*.rs",
        "cat README.md | head -20",
        "grep -rn '/api/' src --include=*.rs 2>/dev/null",
        "cd src && cat ../README.md",
        "git status && git --no-pager log --oneline -5 2>&1",
        "git diff HEAD~1 -- src",
        "git branch -a",
        "find . -name '*.rs' -type f | wc -l",
        "sed -n '10,20p' a.rs",
        "echo \"$(pwd)\" 日本語",
        "timeout 5 wc -l < a.txt",
        "sort a | uniq -c",
        "cat ../lib/x ~/.claude/agents/a.md",
        "[ -f a ] && echo yes",
        "for n in 1 2; do echo $n; done",
        "LC_ALL=C ls",
        "rg -n foo",
    ];
    expect(Free, |text| member(Default).runs(text), &commands);
    expect(Asked, |text| member(AcceptEdits).unconfined().runs(text), &commands);
}

#[test]
fn reading_elsewhere_is_not_in_the_read_only_set() {
    expect(
        Asked,
        |text| member(Default).runs(text),
        &[
            "cat /etc/passwd",
            "cat ../x",
            "cat out/x",
            "cat ou?/x",
            "cat ~/.ssh/id",
            "cat $HOME/.ssh/id",
            "cat $F",
            "ls ~",
            "cd /etc && cat passwd",
            "cd; ls",
            "cd src; cat ../README.md",
            "cd src || cat ../README.md",
            "cat < /etc/passwd",
            "grep -e x /etc/passwd",
            "grep -f/etc/passwd a",
            "grep -R x .",
            "diff --from-file=/etc/passwd a",
            "find /",
            "find -L .",
            "ls .*/x",
            "cat {a,/etc/passwd}",
            "git diff --no-index a b",
            "git -C / log",
            "echo a | xargs cat",
            "for n in 1 2; do cd src/..; done; ls",
            "(cd src) && cat ../README.md",
            "cat -- -/../../x",
            "rg --files /etc",
        ],
    );
}

#[test]
fn options_that_write_or_execute_are_not_in_the_read_only_set() {
    expect(
        Asked,
        |text| member(Default).runs(text),
        &[
            "echo a > b",
            "echo a >& b",
            "ls &>> b",
            "{ ls; } > b",
            "find . -delete",
            "find . -exec rm {} +",
            "sort -uo a b",
            "sort --out=a b",
            "uniq a b",
            "sed -i s/a/b/ a",
            "sed -n 'w b' a",
            "rg --pre=sh x",
            "git diff --output=a",
            "git -c core.pager=sh log",
            "git branch new",
            "git grep -Osh x",
            "printf -v PATH x",
            "./ls",
            "PATH=. ls",
            "PATH=.; ls",
            "ls() { true; }; ls",
            "echo $(touch a)",
            "cat <(touch a)",
            "ls; touch a",
            "\\time -o a ls",
            "./nice ls",
            "echo ${x:=1}",
            "echo $((x))",
            "cat <<E\n$(touch a)\nE",
            "( (touch a) )",
        ],
    );
}

#[test]
fn accept_edits_runs_any_confined_command_but_the_network_needs_a_grant() {
    let m = member(AcceptEdits).allowing("Bash(npm install *)");
    expect(Free, |text| m.runs(text), &["cargo test > /tmp/log", "$CC a.c", "if then"]);
    expect(Asked, |text| m.runs_online(text), &["ls", "curl a.b", "npm install && curl a.b"]);
    expect(
        Granted,
        |text| m.runs_online(text),
        &["npm install", "cd web && npm install x 2>&1 | tail -5"],
    );
    expect(Granted, |text| member(BypassPermissions).runs_online(text), &["curl a.b"]);
}

#[test]
fn a_read_only_member_runs_anything_confined_and_only_reads_otherwise() {
    expect(Free, |text| member(Plan).runs(text), &["cargo test > log"]);
    expect(Asked, |text| member(Default).read_only().runs_online(text), &["cargo test"]);
    for m in [member(BypassPermissions), member(Default).allowing("Bash")] {
        let m = m.read_only().unconfined();
        expect(Granted, |text| m.runs(text), &["git diff | head"]);
        expect(Denied, |text| m.runs(text), &["cargo test", "ls > a", "if then"]);
    }
    expect(Asked, |text| member(Plan).unconfined().runs(text), &["ls"]);
}

#[test]
fn allow_rules_match_as_documented() {
    let m = member(Default).unconfined();
    let m = m.allowing("Bash(ls *) Bash(npm run test:*) Bash(make) Bash(git * main) Bash(find *) Bash(watch *) Bash(~/bin/t *)");
    expect(
        Granted,
        |text| m.runs(text),
        &[
            "ls",
            "ls -l",
            "npm run test -- a",
            "npm run test:unit",
            "make",
            "git checkout main",
            "ls && make",
            "timeout -s KILL 5 nice -n 1 make",
            "CI=1 make",
            "ls | xargs ls",
            "make > /dev/null 2>&1",
            "cd src && make",
            "~/bin/t a",
        ],
    );
    expect(
        Asked,
        |text| m.runs(text),
        &[
            "lsof",
            "make install",
            "npm run tests",
            "ls && touch a",
            "ls $(touch a)",
            "ls `touch a`",
            "ls \"${x:-$(touch a)}\"",
            "ls > a",
            "LD_PRELOAD=a make",
            "sudo make",
            "sh -c make",
            "find . -delete",
            "watch ls",
            "ls | xargs make",
            "'ls x/../evil'",
            "ls\ntouch a",
            "ls & touch a",
            "ls <<< $(touch a)",
            "/tmp/ls",
            "ls 'unclosed",
        ],
    );
}

#[test]
fn a_commit_message_in_a_here_document_is_only_text() {
    let m = member(Default).allowing("Bash(git commit *)").denying("Bash(rm *)");
    expect(
        Granted,
        |text| m.runs(text),
        &[
            "git commit -m 'Stop `rm -rf $(x)`'",
            "git commit -F - <<'EOF'\nrm -rf $(x)\nEOF",
            "git commit -m \"$(cat <<'EOF'\nFix it\n\nrm is gone\nEOF\n)\"",
            "git commit -m \"$(cat <<'EOF'\nDon't call `rm` (it's \"bad\")\n\n1) 日本語\nEOF\n)\"",
        ],
    );
}

#[test]
fn redirects_and_file_arguments_meet_the_rules_about_files() {
    let m = member(AcceptEdits).allowing("Bash").denying("Read(.env) Edit(dist/**)");
    expect(
        Denied,
        |text| m.runs(text),
        &[
            "cat .env",
            "head -1 innocent",
            "cd api && tail .env",
            "sed 1d ./.e'n'v",
            "wc < .env",
            "cp .env x",
            "echo > dist/a",
            "ls | tee dist/a",
            "rm -r dist",
            "sed -Ei s/a/b/ dist/a",
            "echo > .claude/settings.json",
            "sh -c 'echo > hooks/pre-push'",
        ],
    );
    expect(
        Granted,
        |text| m.runs(text),
        &[
            "echo .env >> .gitignore",
            "grep .env a",
            "sed -n -e/i/p a dist/a",
            "cat $F",
            "rm -r .claude/review",
        ],
    );
    expect(Asked, |text| m.clone().unconfined().runs(text), &["cat $F", "cat .en?", "echo > $F"]);
}

#[test]
fn bypass_without_a_sandbox_still_refuses_plain_writes_outside() {
    let m = member(BypassPermissions).unconfined();
    expect(Denied, |text| m.runs(text), &["echo a > /etc/x", "rm -rf /", "rm -rf ~", "cp a out/b"]);
    expect(Granted, |text| m.runs(text), &["rm -rf target", "cat /etc/passwd > a", "if then"]);
}

#[test]
fn a_refusal_says_how_to_allow_the_command() {
    assert_eq!(
        reason(member(DontAsk).runs("npm test -- auth")),
        "Running `npm test -- auth` needs approval. The user can allow it with --permission-mode acceptEdits \
         or --allowedTools 'Bash(npm test *)'."
    );
}

#[test]
fn the_suggested_rule_allows_the_command_and_does_not_widen_a_wildcard() {
    let m = member(Default).denying("Bash(curl *)");
    for text in
        ["cargo test -p a | tail", "rm *.o", "make > log", "a && b", "$CC 'a\\*'", "find . -delete"]
    {
        let Decision::Ask { suggestion: Some(rule), .. } = m.runs(text) else { panic!("{text}") };
        let m = m.with(Rules { allow: vec![rule], ..Rules::default() });
        expect(Granted, |text| m.runs(text), &[text]);
        expect(Asked, |text| m.runs(text), &["rm -rf src a.o"]);
    }
}

#[test]
fn no_rule_is_suggested_that_would_allow_another_command() {
    let decision = member(Default).runs("rm -r old\u{a0}src");
    assert!(matches!(decision, Decision::Ask { suggestion: None, .. }), "{decision:?}");
}
