//! Takes up a team that an earlier host has left.

use kumi_core::{Actor, Driver, MemberSpec, Step};

use crate::setup::Setup;
use crate::{Error, Options};

impl Setup {
    /// Takes up `team` under the flags that were `given`, and returns what its lead is to be asked:
    /// the new `prompt`, or else the `first` one if that never reached the team.
    pub(crate) fn take_up(
        &self,
        team: &mut Step<'_>,
        given: &Options,
        prompt: Option<String>,
        first: Option<String>,
    ) -> Result<Option<String>, Error> {
        team.set_terms(self.terms());
        team.resume();
        self.refit(team, given)?;
        self.reseat(team, prompt.is_some())?;
        let was_asked = team.mail().iter().any(|mail| mail.from == Actor::User);
        Ok(prompt.or(first.filter(|_| !was_asked)))
    }

    /// Applies the flags that were `given` to a resume to the members that are there already.
    fn refit(&self, team: &mut Step<'_>, given: &Options) -> Result<(), Error> {
        let living = team.members().filter(|member| member.is_alive());
        let members: Vec<_> = living.map(|member| member.profile.spec.clone()).collect();
        for spec in &members {
            if let Some(Driver::Acp(agent)) = &spec.driver {
                self.find_agent(spec, agent)?;
            }
        }
        let usual_model =
            members.iter().find(|it| it.driver.is_none()).and_then(|it| it.model.clone());
        let usual_mode = members.first().and_then(|first| first.permission_mode);
        for MemberSpec { name, model, driver, permission_mode, .. } in members {
            let for_teammates = given.teammate_model.as_deref().filter(|_| !name.is_lead());
            let wanted = for_teammates.or(given.model.as_deref().filter(|_| model == usual_model));
            // This also finds a missing key before any request is made.
            let found =
                driver.is_none().then(|| self.models.find(wanted.or(model.as_deref()), None));
            let found = found.transpose()?.map(|model| model.info().spec());
            let mode = given
                .permission_mode
                .filter(|mode| permission_mode == usual_mode || permission_mode > Some(*mode));
            if wanted.and(found.as_ref()).is_some() || mode.is_some() {
                team.change_member(name.as_str(), found, mode)?;
            }
        }
        Ok(())
    }
}
