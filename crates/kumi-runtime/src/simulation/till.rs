//! What the provider has billed, which must stay under the user's ceilings.

use kumi_core::{Account, Cap, MemberName, Money, Terms};

use super::{Verdict, ensure};

#[derive(Clone)]
pub(super) struct Charge {
    pub(super) member: MemberName,
    pub(super) cost: Money,
    pub(super) tokens: u64,
}

#[derive(Default)]
pub(super) struct Till {
    /// The terms of the present host.
    pub(super) terms: Terms,
    charges: Vec<Charge>,
    /// Output that the journal has yet to record. If the host crashes, only its prompt counts.
    unwritten: Vec<Charge>,
}

impl Till {
    pub(super) fn bill_prompt(&mut self, charge: Charge) -> Verdict {
        self.charges.push(charge.clone());
        self.check(&charge.member)
    }

    pub(super) fn bill_output(&mut self, charge: Charge) -> Verdict {
        self.unwritten.push(charge.clone());
        self.check(&charge.member)
    }

    pub(super) fn written(&mut self) {
        self.charges.append(&mut self.unwritten);
    }

    pub(super) fn crashed(&mut self) {
        self.unwritten.clear();
    }

    /// Compares the team's own account, which is `complete` unless a crash kept bills from it.
    pub(super) fn reconcile(&self, account: &Account, complete: bool) -> Verdict {
        let (billed, known) = (self.total(None), (account.cost, account.usage.total_tokens()));
        let agrees = if complete { known == billed } else { known <= billed };
        ensure!(agrees, "the team's account says {known:?}, but it was billed {billed:?}");
        Ok(())
    }

    fn total(&self, member: Option<&MemberName>) -> (Money, u64) {
        let charges = self.charges.iter().chain(&self.unwritten);
        let charges = charges.filter(|charge| member.is_none_or(|name| *name == charge.member));
        charges.fold((Money::ZERO, 0), |(cost, tokens), it| (cost + it.cost, tokens + it.tokens))
    }

    fn check(&self, member: &MemberName) -> Verdict {
        for (payer, cap) in [(None, &self.terms.run), (Some(member), &self.terms.member)] {
            let (Cap { cost, tokens, .. }, billed) = (cap, self.total(payer));
            ensure!(
                cost.is_none_or(|cap| billed.0 <= cap) && tokens.is_none_or(|cap| billed.1 <= cap),
                "{} was billed {billed:?}, past {cap:?}",
                payer.map_or("the run", MemberName::as_str)
            );
        }
        Ok(())
    }
}
