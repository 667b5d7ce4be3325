//! The two connections to a team's host: one follows the team, the other carries commands.

use kumi_client::{Client, Command, Error, TeamDir};
use tokio::sync::mpsc::{Receiver, Sender};

use crate::app::Report;

/// Reports the team's history and then its updates, until its host is gone.
///
/// A host drops a viewer that falls behind, so the end of a watch only means: watch anew.
pub(crate) async fn follow(team: TeamDir, stays: bool, reports: Sender<Report>) {
    let failure = loop {
        let watch = async { Client::connect(&team).await?.watch(stays).await };
        let (history, mut watch) = match watch.await {
            Ok(watching) => watching,
            Err(Error::NotRunning(_)) => break None,
            Err(error) => break Some(error),
        };
        let mut next = Some(Report::History(history));
        while let Some(report) = next {
            if reports.send(report).await.is_err() {
                return;
            }
            next = watch.next().await.map(Report::Update);
        }
    };
    let _ = reports.send(Report::Ended(failure)).await;
}

/// Has the host carry out `commands` in order, and reports what came of each.
pub(crate) async fn relay(team: TeamDir, mut commands: Receiver<Command>, reports: Sender<Report>) {
    while let Some(command) = commands.recv().await {
        let sent = async { Client::connect(&team).await?.send(&command).await };
        let response = sent.await.map_err(|error| error.to_string());
        let _ = reports.send(Report::Answered(command, response)).await;
    }
}
