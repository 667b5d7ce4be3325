//! Eight members and the user's editor write to the same few files at once.
//!
//! Every write adds one line that no other has. At the end each line that was acknowledged must be
//! in its file, exactly once, and each that was refused must be in a kept version and nowhere else.
//! `KUMI_RACING_WRITES` sets how many writes the members make.

use std::collections::{HashMap, HashSet};
use std::fs;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use kumi_workspace::Exit;
use rustix::fs::{CWD, RenameFlags, renameat_with};
use tokio::sync::{RwLock, mpsc};

use crate::team::{Machine, Member, Team, on_each_machine};

const MEMBERS: u64 = 8;
const SECTIONS: usize = 6;

/// The race moves on to new files after this many writes, so that they stay short enough to read.
const WRITES_PER_ROUND: usize = 200;
const FILES_PER_ROUND: usize = 2;

on_each_machine!(no_racing_write_is_silently_lost);

/// When the user's editor saves.
#[derive(Clone, Copy, PartialEq)]
enum Saves {
    AtAnyTime,
    BetweenCommands,
}

/// One line, and where it goes.
struct Line {
    file: String,
    heading: String,
    text: String,
}

impl Line {
    fn new(random: &mut fastrand::Rng, round: usize, text: String) -> Self {
        let file = format!("{round}-{}", random.usize(..FILES_PER_ROUND));
        Self { file, heading: format!("[{}]", random.usize(..SECTIONS)), text }
    }

    fn added_to(&self, old: &str) -> String {
        old.replace(&self.heading, &format!("{}\n{}", self.heading, self.text))
    }
}

/// Adds `line` in one of four ways, and says whether that was acknowledged.
async fn write(member: &Member, line: &Line, way: u8, commands: &RwLock<()>) -> bool {
    let Line { file, heading, text } = line;
    let shown = member.read(file).await;
    let old: String =
        shown.lines().map(|it| format!("{}\n", it.split_once('\t').unwrap().1)).collect();
    let script = match way {
        0 => return member.write(file, &line.added_to(&old)).await.is_ok(),
        1 => return member.edit(file, heading, &line.added_to(heading)).await.is_ok(),
        2 => format!("printf %s '{}' > {text}; mv {text} {file}", line.added_to(&old)),
        _ => format!("sed 's/^\\{heading}$/&\\n{text}/' {file} > {text}; mv {text} {file}"),
    };
    let _running = commands.read().await;
    let ran = member.run(&script).await;
    assert_eq!(ran.exit, Exit::Code(0), "{ran:?}");
    ran.refused.is_empty()
}

/// Saves as an editor does, with no lock, and returns the lines that its own save overwrote.
fn save(root: &Path, line: &Line) -> Vec<String> {
    let (path, spare) = (root.join(&line.file), root.with_file_name("editor.tmp"));
    let old = fs::read_to_string(&path).unwrap();
    fs::write(&spare, line.added_to(&old)).unwrap();
    renameat_with(CWD, &spare, CWD, &path, RenameFlags::EXCHANGE).unwrap();
    let displaced = fs::read_to_string(&spare).unwrap();
    fs::remove_file(spare).unwrap();
    let known: HashSet<_> = old.lines().collect();
    displaced.lines().filter(|it| !known.contains(it)).map(str::to_owned).collect()
}

#[derive(Default)]
struct Tally {
    acknowledged: Vec<String>,
    refused: Vec<String>,
    saved: Vec<String>,
    overwritten_by_the_user: HashSet<String>,
}

async fn round(team: &Team, saves: Saves, members: &[Member], round: usize, tally: &mut Tally) {
    let empty: String = (0..SECTIONS).map(|it| format!("[{it}]\nend {it}\n")).collect();
    (0..FILES_PER_ROUND).for_each(|file| team.save(&format!("{round}-{file}"), &empty));
    let commands = Arc::new(RwLock::new(()));
    let (sender, mut results) = mpsc::channel(WRITES_PER_ROUND);
    for (number, member) in (0..).zip(members.iter().cloned()) {
        let (sender, commands) = (sender.clone(), Arc::clone(&commands));
        tokio::spawn(async move {
            let mut random = fastrand::Rng::with_seed(round as u64 * MEMBERS + number);
            for nth in 0..WRITES_PER_ROUND / MEMBERS as usize {
                let line = Line::new(&mut random, round, format!("m{number}-{round}-{nth}."));
                member.notices().await;
                let acknowledged = write(&member, &line, random.u8(..4), &commands).await;
                sender.send((line.text, acknowledged)).await.unwrap();
            }
        });
    }
    drop(sender);
    let mut random = fastrand::Rng::with_seed(!(round as u64));
    while let Some((text, acknowledged)) = results.recv().await {
        if acknowledged { &mut tally.acknowledged } else { &mut tally.refused }.push(text);
        if random.u8(..4) == 0 {
            let _between = match saves {
                Saves::BetweenCommands => Some(commands.write().await),
                Saves::AtAnyTime => {
                    // Otherwise each save would come just before the next command starts.
                    tokio::time::sleep(Duration::from_micros(random.u64(..20_000))).await;
                    None
                }
            };
            let line = Line::new(&mut random, round, format!("user-{}.", tally.saved.len()));
            tally.overwritten_by_the_user.extend(save(&team.root, &line));
            tally.saved.push(line.text);
        }
    }
}

async fn no_racing_write_is_silently_lost(machine: Machine) {
    let saves = if machine == Machine::Overlay { Saves::AtAnyTime } else { Saves::BetweenCommands };
    let Fates { displaced, lost } = race(machine, saves).await;
    assert_eq!(lost, [""; 0]);
    assert_eq!(displaced, [""; 0]);
}

/// With no overlay, a version that is replaced before Kumi can open it is gone. How often that
/// happens depends on the machine's load.
#[tokio::test(flavor = "multi_thread")]
#[ignore = "a measurement; docs/guarantees.md has the command"]
async fn saves_during_commands_that_write_in_place() {
    let Fates { displaced, lost } = race(Machine::NoSandbox, Saves::AtAnyTime).await;
    println!("{} lines were displaced and kept; lost: {lost:?}", displaced.len());
}

/// The acknowledged or saved lines that are not in their file, though no save of the user's
/// overwrote them after they were recorded.
#[derive(Default)]
struct Fates {
    /// Those in a kept version.
    displaced: Vec<String>,
    lost: Vec<String>,
}

async fn race(machine: Machine, saves: Saves) -> Fates {
    let writes = std::env::var("KUMI_RACING_WRITES").map_or(400, |count| count.parse().unwrap());
    let rounds = usize::div_ceil(writes, WRITES_PER_ROUND);
    let team = Team::new(machine, &[]);
    let mut members = Vec::new();
    for number in 0..MEMBERS {
        members.push(team.member(&format!("m{number}")).await);
    }
    let mut tally = Tally::default();
    for number in 0..rounds {
        round(&team, saves, &members, number, &mut tally).await;
    }

    assert_eq!(team.sh("ls -A").lines().count(), rounds * FILES_PER_ROUND);
    let (files, history) = (team.sh("cat *"), team.history());
    let mut counts: HashMap<_, usize> = HashMap::new();
    files.lines().for_each(|line| *counts.entry(line).or_default() += 1);
    let mut kept = HashSet::new();
    for version in history.refused(None).unwrap() {
        let content = String::from_utf8(history.refused_content(version.number).unwrap()).unwrap();
        kept.extend(content.lines().map(str::to_owned));
    }
    let Tally { acknowledged, refused, saved, overwritten_by_the_user } = tally;
    let recorded = history.diff(None).unwrap();
    let mut fates = Fates::default();
    for line in acknowledged.iter().chain(&saved) {
        match counts.get(line.as_str()) {
            Some(count) => assert_eq!(*count, 1, "{line} is there more than once"),
            None if overwritten_by_the_user.contains(line) && recorded.contains(line) => {}
            None if kept.contains(line) => fates.displaced.push(line.clone()),
            None => fates.lost.push(line.clone()),
        }
    }
    for line in &refused {
        // An editor can pick up a change that is made in place, and save it after it was refused.
        let may_be_saved = machine != Machine::Overlay && saves == Saves::AtAnyTime;
        assert!(may_be_saved || !counts.contains_key(line.as_str()), "{line} was refused");
        fates.lost.extend((!kept.contains(line)).then(|| line.clone()));
    }
    assert_eq!(acknowledged.len() + refused.len(), rounds * WRITES_PER_ROUND);
    assert!(acknowledged.len() > refused.len());
    println!(
        "{machine:?}: {} applied, {} refused and kept, {} saves by the user, which overwrote {}",
        acknowledged.len(),
        refused.len(),
        saved.len(),
        overwritten_by_the_user.len()
    );
    fates
}
