//! The event loop, which joins the [`App`] to the terminal and the host. It sleeps until a key or
//! news arrives.

use std::collections::HashSet;
use std::path::PathBuf;
use std::pin::pin;
use std::sync::Arc;
use std::time::{Duration, Instant};

use futures::future::poll_immediate;
use kumi_client::{Command, Response, TeamDir, Tone, count};
use kumi_core::{MemberName, TaskId, TeamSpec};
use kumi_workspace::History;
use tokio::sync::mpsc::{self, Receiver, Sender};
use tokio::task::JoinSet;

use crate::app::{App, Effect, Exit, Report};
use crate::panes::Panes;
use crate::{Error, Screen, completion, link};

/// The least time between two frames that no key asked for.
const FRAME: Duration = Duration::from_millis(25);
/// Reports that may wait for the UI. Past that the host's queue fills, and it drops this viewer.
const REPORTS: usize = 1024;
/// Commands that may wait for the host, and keys that are taken in before a frame.
const BURST: usize = 256;

/// Writes a team file with the given name, and returns its path or why it cannot. It may block.
pub type Save = Arc<dyn Fn(&str, &TeamSpec) -> Result<PathBuf, String> + Send + Sync>;

/// A team whose host is up, and the means to act on its behalf.
pub struct Attachment {
    /// The team.
    pub team: TeamDir,
    /// What gives each teammate a pane, if anything is to.
    pub panes: Option<Panes>,
    /// What `/save` calls.
    pub save: Save,
}

struct Session<'a> {
    screen: &'a mut Screen,
    app: &'a mut App,
    attachment: Option<Attachment>,
    reports: Sender<Report>,
    commands: Sender<Command>,
    /// The teammates that were given a pane, by name and serial. A closed one is not opened again.
    paned: HashSet<(MemberName, u64)>,
    tasks: JoinSet<()>,
}

impl Screen {
    /// Runs `app` until the user leaves or the host ends. It draws and takes keys at once, while
    /// `attach` is still bringing the team up.
    ///
    /// It never ends the host: after [`Exit::Paused`], that is for the caller to do.
    pub async fn run<E: From<Error>>(
        &mut self,
        app: &mut App,
        attach: impl Future<Output = Result<Attachment, E>>,
    ) -> Result<Exit, E> {
        let (reports, mut news) = mpsc::channel(REPORTS);
        let (commands, orders) = mpsc::channel(BURST);
        let (paned, tasks) = (HashSet::new(), JoinSet::new());
        let mut session =
            Session { screen: self, app, attachment: None, reports, commands, paned, tasks };
        session.draw()?;
        let attachment = tokio::select! {
            attachment = pin!(attach) => attachment?,
            exit = session.serve(&mut news) => return Ok(exit?),
        };
        session.attach(attachment, orders);
        Ok(session.serve(&mut news).await?)
    }
}

impl Session<'_> {
    fn attach(&mut self, attachment: Attachment, orders: Receiver<Command>) {
        let (team, stays) = (&attachment.team, self.app.solo.is_none());
        self.app.set_name(team.name());
        self.tasks.spawn(link::follow(team.clone(), stays, self.reports.clone()));
        self.tasks.spawn(link::relay(team.clone(), orders, self.reports.clone()));
        self.attachment = Some(attachment);
    }

    /// A key is drawn at once. News is drawn at once too, unless a frame was drawn just now.
    async fn serve(&mut self, news: &mut Receiver<Report>) -> Result<Exit, Error> {
        let (mut drawn, mut stale) = (Instant::now() - FRAME, false);
        loop {
            let due = if stale { Some(drawn + FRAME) } else { self.app.deadline(drawn) };
            let redraw = tokio::select! {
                biased;
                event = self.screen.event() => {
                    self.app.handle(event?, Instant::now());
                    self.take_typeahead().await?;
                    true
                }
                () = tokio::time::sleep_until(due.unwrap_or(drawn).into()), if due.is_some() => true,
                Some(report) = news.recv() => {
                    if let Report::Ended(Some(error)) = report {
                        return Err(error.into());
                    }
                    self.app.receive(report);
                    stale = true;
                    false
                }
            };
            for effect in self.app.take_effects() {
                if let Some(exit) = self.perform(effect)? {
                    return Ok(exit);
                }
            }
            if redraw {
                (drawn, stale) = (Instant::now(), false);
                self.draw()?;
                self.open_panes();
            }
        }
    }

    /// Takes in the keys that are already waiting, so that a burst of them costs one frame.
    async fn take_typeahead(&mut self) -> Result<(), Error> {
        for _ in 0..BURST {
            let Some(event) = poll_immediate(self.screen.event()).await else { break };
            self.app.handle(event?, Instant::now());
        }
        Ok(())
    }

    fn draw(&mut self) -> Result<(), Error> {
        Ok(self.screen.draw(|frame| self.app.draw(frame, Instant::now()))?)
    }

    fn perform(&mut self, effect: Effect) -> Result<Option<Exit>, Error> {
        let attachment = self.attachment.as_ref().map(|a| (a.team.clone(), a.save.clone()));
        match (effect, attachment) {
            (Effect::Leave(exit), _) => return Ok(Some(exit)),
            (Effect::Repaint, _) => self.screen.repaint()?,
            (Effect::Background, _) => self.screen.background()?,
            (Effect::Command(command), _) => {
                if let Err(full) = self.commands.try_send(command) {
                    let refusal = Err("The host is not answering.".to_owned());
                    self.app.receive(Report::Answered(full.into_inner(), refusal));
                }
            }
            (Effect::ListFiles, _) => {
                let root = self.app.project.root.clone();
                self.in_background(move || Report::Files(completion::list_files(&root)));
            }
            (Effect::Diff(task), Some((team, _))) => self.in_background(move || {
                let diff = History::open(team.path()).and_then(|past| past.diff(task.as_ref()));
                diff.map_or_else(|error| Report::Done(Err(error.to_string())), Report::Diff)
            }),
            (Effect::Undo(task), Some((team, _))) => {
                self.in_background(move || Report::Done(undo(&team, task.as_ref())));
            }
            (Effect::Save(name, spec), Some((_, save))) => self.in_background(move || {
                Report::Done(save(&name, &spec).map(|path| format!("Saved {}", path.display())))
            }),
            (_, None) => self.app.remark(Tone::Plain, "The team is still starting."),
        }
        Ok(None)
    }

    fn in_background(&self, job: impl FnOnce() -> Report + Send + 'static) {
        let reports = self.reports.clone();
        tokio::task::spawn_blocking(move || reports.blocking_send(job()).is_ok());
    }

    fn open_panes(&mut self) {
        let Some(Attachment { team, panes: Some(panes), .. }) = &self.attachment else { return };
        for member in self.app.team().roster().filter(|member| member.is_teammate()) {
            if self.paned.insert((member.name().clone(), member.serial)) {
                let opened = panes.clone().open(team.name().to_owned(), member.name().clone());
                let reports = self.reports.clone();
                self.tasks.spawn(async move {
                    if let Err(failure) = opened.await {
                        let _ = reports.send(Report::Done(Err(failure))).await;
                    }
                });
            }
        }
    }
}

fn undo(team: &TeamDir, task: Option<&TaskId>) -> Response {
    let undone = History::open(team.path()).and_then(|history| history.undo(task));
    let files = undone.map_err(|error| error.to_string())?;
    Ok(format!("Took back the changes to {}.", count(files.len(), "file")))
}
