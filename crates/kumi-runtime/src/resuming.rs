//! Takes up a team that an earlier host has left.

use kumi_core::{Actor, MemberSpec, Step};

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
        if prompt.is_some() && team.lead().is_none() {
            team.spawn(self.recruit_lead()?)?;
        }
        let was_asked = team.mail().iter().any(|mail| mail.from == Actor::User);
        Ok(prompt.or(first.filter(|_| !was_asked)))
    }

    /// Applies the flags that were `given` to a resume to the members that are there already.
    fn refit(&self, team: &mut Step<'_>, given: &Options) -> Result<(), Error> {
        let living = team.members().filter(|member| member.is_alive());
        let members: Vec<_> = living.map(|member| member.profile.spec.clone()).collect();
        let usual = members
            .first()
            .map(|first| (first.model.clone(), first.permission_mode))
            .unwrap_or_default();
        for MemberSpec { name, model, permission_mode, .. } in members {
            let for_teammates = given.teammate_model.as_deref().filter(|_| !name.is_lead());
            let wanted = for_teammates.or(given.model.as_deref().filter(|_| model == usual.0));
            // This also finds a missing key before any request is made.
            let found = self.models.find(wanted.or(model.as_deref()), None)?.info().spec();
            let mode = given
                .permission_mode
                .filter(|mode| permission_mode == usual.1 || permission_mode > Some(*mode));
            if wanted.is_some() || mode.is_some() {
                team.change_member(name.as_str(), Some(found), mode)?;
            }
        }
        Ok(())
    }
}
