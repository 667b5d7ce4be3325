//! What leading and joining have in common: a client's server, its seat and its departure.

use std::sync::Arc;

use futures::FutureExt;
use kumi_agent::{Outsider, definition};
use kumi_core::{Departure, Member, MemberName, Step};

use super::{Server, wait};
use crate::crew::Crew;
use crate::outfit::Outfitter;
use crate::setup::Setup;
use crate::{Error, team_tools};

const LEAD: &str = include_str!("../../prompts/client-lead.md");
const TEAMMATE: &str = include_str!("../../prompts/client-teammate.md");

/// The server of the client called `name`, which `admit` makes a member.
pub(super) fn server<F>(name: &MemberName, admit: impl Fn() -> F + Send + Sync + 'static) -> Server
where
    F: Future<Output = Result<Arc<Outsider>, Error>> + Send + 'static,
{
    let mut tools = team_tools::for_outsiders(name.is_lead());
    tools.push(definition::<wait::Wait>(wait::NAME));
    let instructions =
        if name.is_lead() { LEAD.to_owned() } else { format!("Your name is `{name}`. {TEAMMATE}") };
    let word = |error: Error| match error.hint() {
        Some(hint) => format!("Kumi cannot start: {error}. Tell the user: {hint}"),
        None => format!("Kumi cannot start: {error}"),
    };
    Server::new(Some(instructions), tools, move || admit().map(move |it| it.map_err(word)).boxed())
}

/// Seats a client that is in the team. It gets as input what others have in their system text.
pub(super) async fn seat(crew: &Arc<Crew>, name: &MemberName) -> Result<Arc<Outsider>, Error> {
    let seat = crew.seat(name).await?;
    if let Some(briefing) = seat.member(|member| member.briefing.clone()) {
        seat.tell(&briefing);
    }
    Outfitter::new(crew.clone()).outsider(&seat)
}

/// Takes a client out of the team, which frees its tasks.
pub(super) fn part_with(team: &mut Step<'_>, name: &MemberName) {
    team.depart(name, Departure::Stopped { reason: "its client disconnected".to_owned() });
}

impl Setup {
    /// Parts with the clients of a team's last host, and fills the lead's place if one is needed.
    pub(crate) fn reseat(&self, team: &mut Step<'_>, has_prompt: bool) -> Result<(), Error> {
        let client_leads = self.options.client_leads;
        let clients = team.members().filter(|member| member.is_client()).map(Member::name);
        let gone = clients.filter(|name| !(client_leads && name.is_lead()));
        for name in gone.cloned().collect::<Vec<_>>() {
            part_with(team, &name);
        }
        match team.lead() {
            Some(lead) if client_leads && !lead.is_client() => Err(Error::HasLead),
            Some(lead) if lead.is_alive() || !lead.is_client() => Ok(()),
            _ if client_leads || has_prompt => Ok(team.spawn(self.recruit_lead()?)?),
            _ => Ok(()),
        }
    }
}
