//! Repositories as people have them, through review, edits, commands, worktrees, commits and undo.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use kumi_testkit::{call, json};

use crate::support::guard::Guard;
use crate::support::player::{Player, bash, edit};
use crate::support::story::{finish, has};
use crate::support::{Running, World};

const NOTES: &str = "メモ 帳/café \"1\".txt";
/// `// 表示` in Shift_JIS, where the second byte of 表 is a backslash, and two lines of code.
const SHIFT_JIS: &[u8] = b"// \x95\\\x8e\xa6\r\nchar *path = \"a\\b\";\r\nint size = 1;\r\n";
const BINARY: &[u8] = b"\x89LOGO\0\xff\r\n";

/// A repository with no commit, in a folder whose name needs quoting everywhere.
fn unborn() -> World {
    let mut world = World::new();
    world.project = world.project.join("私の project, v2: é");
    world.write("~/.gitconfig", "[user]\nname = Test\nemail = test@example.com\n");
    world.write(NOTES, "one\ntwo\n");
    fs::write(world.path("old.c"), SHIFT_JIS).unwrap();
    fs::write(world.path("logo.bin"), BINARY).unwrap();
    for (link, target) in
        [("link", NOTES), ("folder", "メモ 帳"), ("dangling", "gone"), ("loop", "loop")]
    {
        symlink(target, world.path(link)).unwrap();
    }
    if cfg!(target_os = "linux") {
        fs::write(world.project.join(OsStr::from_bytes(b"\x95\\.txt")), "named so\n").unwrap();
    }
    world.git(&["init", "--quiet", "--initial-branch=main"]);
    world
}

fn commit_all(world: World) -> World {
    world.git(&["add", "."]);
    world.git(&["commit", "--quiet", "--message=Start"]);
    world
}

fn detached() -> World {
    let world = commit_all(unborn());
    world.git(&["switch", "--quiet", "--detach"]);
    world
}

/// The submodule tracks a folder that the project's own rules would ignore.
fn with_submodule() -> World {
    let (world, library) = (unborn(), World::repository(&[("build/lib.c", "int lib = 1;\n")]));
    let from = library.project.to_str().unwrap();
    world.git(&["-c", "protocol.file.allow=always", "submodule", "-q", "add", from, "vendor/lib"]);
    world.write(".gitignore", "build\n");
    commit_all(world)
}

/// The bytes of every file outside `.git`, and the target of every link.
fn contents(folder: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let mut all = BTreeMap::new();
    for path in folder.read_dir().unwrap().map(|entry| entry.unwrap().path()) {
        if let Ok(target) = path.read_link() {
            all.insert(path, [b"-> ", target.as_os_str().as_bytes()].concat());
        } else if path.is_file() {
            all.insert(path.clone(), fs::read(path).unwrap());
        } else if !path.ends_with(".git") {
            all.extend(contents(&path));
        }
    }
    all
}

fn start(world: &World, guard: Guard, member: &str, flags: &[&str]) -> Running {
    let team = format!("{{members: [{member}], tasks: [{{id: work, subject: Work}}]}}");
    Running::start(guard.team(world, &team).args(flags))
}

/// Changes each kind of file, checks that no other byte changed, and takes it all back.
fn change_and_undo(world: &World, guard: Guard, member: &str) {
    let before = contents(&world.project);
    let (run, mut a) = (start(world, guard, member, &[]), Player::new(world, "a"));
    a.does(edit("link", "one", "一"));
    a.does(edit("old.c", "size = 1", "size = 2"));
    a.does(bash("printf '\\0\\376' >> logo.bin; echo new > folder/新規; rm dangling"));
    a.completes();
    run.wait().exits(0);

    let mut expected = before.clone();
    expected.remove(&world.path("dangling"));
    expected.extend([
        (world.path(NOTES), "一\ntwo\n".into()),
        (world.path("old.c"), [&SHIFT_JIS[..SHIFT_JIS.len() - 4], b"2;\r\n"].concat()),
        (world.path("logo.bin"), [BINARY, b"\0\xfe"].concat()),
        (world.path("メモ 帳/新規"), "new\n".into()),
    ]);
    assert_eq!(contents(&world.project), expected, "{guard:?}, {member}");
    let diff = world.run(&["diff"]).exits(0).stdout;
    ["+一", "+int size = 2;", "logo.bin", "新規", "dangling"].iter().for_each(|it| has(&diff, it));

    world.run(&["undo"]).exits(0);
    assert_eq!(contents(&world.project), before, "{guard:?}, {member}");
}

#[test]
fn changes_touch_only_their_own_bytes_and_undo_restores_every_byte() {
    for repository in [unborn, detached, with_submodule] {
        for guard in [Guard::AcceptEdits, Guard::NoSandbox] {
            change_and_undo(&repository(), guard, "{name: a}");
            change_and_undo(&repository(), guard, "{name: a, isolation: worktree}");
        }
    }
}

#[test]
fn a_review_shows_every_kind_of_file() {
    for repository in [unborn, detached, with_submodule] {
        let world = repository();
        world.write(NOTES, "one\n二\n");
        fs::write(world.path("old.c"), [SHIFT_JIS, b"int more;\r\n"].concat()).unwrap();
        fs::write(world.path("logo.bin"), b"\0").unwrap();
        symlink("old.c", world.path("new-link")).unwrap();
        world.server.respond(finish);

        world.run(&["review", "--quick"]).exits(0);

        let shown = world.server.requests()[0].system();
        ["+二", "café", "+int more;", "logo.bin", "+old.c"].iter().for_each(|it| has(&shown, it));
    }
}

#[test]
fn a_task_is_committed_before_the_first_commit_and_on_a_detached_head() {
    for (world, log) in [(unborn(), 1), (detached(), 2)] {
        let run = start(&world, Guard::AcceptEdits, "{name: a}", &["--commit"]);
        let mut a = Player::new(&world, "a");
        a.does(bash("printf '\\0\\377' > 'folder/絵 1.bin'; ln -s old.c alias"));
        a.completes();
        run.wait().exits(0);

        let files = world.git(&["show", "--format=", "--name-only", "-z"]);
        assert_eq!(files, "alias\0メモ 帳/絵 1.bin\0");
        assert_eq!(world.git(&["log", "--oneline"]).lines().count(), log);
        assert_eq!(world.git(&["status", "--short", "--untracked-files=no"]), "");
    }
}

#[test]
fn changes_in_a_submodule_are_kept_and_undone_but_never_committed_over_it() {
    for member in ["{name: a}", "{name: a, isolation: worktree}"] {
        let world = with_submodule();
        let run = start(&world, Guard::AcceptEdits, member, &["--commit"]);
        let mut a = Player::new(&world, "a");
        a.does(bash("sed -i s/1/2/ vendor/lib/build/lib.c old.c && git status --short"));
        a.completes();

        has(&run.wait().exits(0).stderr, "a submodule, in vendor/lib/build/lib.c");
        assert_eq!(world.git(&["status", "--short"]), " M old.c\n m vendor/lib\n");
        world.run(&["undo"]).exits(0);
        assert_eq!(world.read("vendor/lib/build/lib.c"), "int lib = 1;\n");
    }
}

#[test]
fn an_edit_never_takes_half_of_a_shift_jis_character_for_a_backslash() {
    let world = unborn();
    let (run, mut a) =
        (start(&world, Guard::AcceptEdits, "{name: a}", &[]), Player::new(&world, "a"));
    let all = json!({
        "file_path": "old.c", "old_string": "\\", "new_string": "/", "replace_all": true,
    });

    a.says(call("Edit", all)).hears(&["line 1", "half of a character"]);
    assert_eq!(fs::read(world.path("old.c")).unwrap(), SHIFT_JIS);
    a.does(edit("old.c", "a\\b", "a/b"));
    a.completes();

    run.wait().exits(0);
    assert!(fs::read(world.path("old.c")).unwrap().starts_with(&SHIFT_JIS[..9]));
}
