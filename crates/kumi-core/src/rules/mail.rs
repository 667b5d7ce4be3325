//! Sending mail and writing notes.

use super::{Step, check_text};
use crate::{
    Actor, Address, Event, Letter, Mail, MailId, MemberName, Note, Notice, Refusal, Wait, limits,
};

impl Step<'_> {
    /// Sends a message.
    ///
    /// [`Refusal::CutOff`] is the one refusal that leaves a trace: the user is told of it.
    pub fn send(&mut self, from: &Actor, mut letter: Letter) -> Result<MailId, Refusal> {
        self.check_actor(from)?;
        check_text(&letter.text, "message")?;
        let recipients = match &letter.to {
            Address::Everyone => self.everyone_but(from),
            Address::Member(name) if from.member() == Some(name) => {
                return Err(Refusal::SelfAddressed);
            }
            Address::Member(name) => {
                if *from == Actor::User && self.members.contains_key(name) {
                    self.revive(name);
                }
                // Nobody should wait for the answer of a lead that is down.
                if letter.expects_reply || !self.member(name.as_str())?.takes_mail() {
                    self.live_member(name.as_str())?;
                }
                vec![name.clone()]
            }
        };
        let id = MailId(self.mail.len() as u64 + 1);
        letter.reply_to = letter.reply_to.filter(|earlier| (1..id.0).contains(&earlier.0));
        if let Some(sender) = from.member() {
            self.check_allowance(sender)?;
            let answered = self.answer_debts(sender, &recipients, letter.reply_to);
            letter.reply_to = letter.reply_to.or(answered);
            for recipient in recipients.into_iter().filter(|_| letter.expects_reply) {
                self.begin_wait(sender, Wait::Reply { from: recipient, mail: Some(id) });
            }
        }
        self.emit(Event::MailSent { mail: Mail { id, at: self.now, from: from.clone(), letter } });
        Ok(id)
    }

    /// Keeps a member that has just handed its work in from missing that a message was not sent.
    pub fn mail_bounced(&mut self, name: &MemberName) {
        let member = &self.members[name];
        if member.handed_in && !name.is_lead() && !self.counters.cut_off {
            self.notify(name, Notice::Bounced);
        }
    }

    fn check_allowance(&mut self, sender: &MemberName) -> Result<(), Refusal> {
        let within = match self.current_task(&self.members[sender]) {
            Some(task) => task.attempt.messages < limits::TASK_MESSAGES,
            None => {
                (self.counters.chatter as usize)
                    < limits::TEAM_MESSAGES as usize + self.index.roster.len()
            }
        };
        if within {
            return Ok(());
        }
        if !self.counters.cut_off {
            self.emit(Event::ExchangeCutOff { member: sender.clone() });
        }
        Err(Refusal::CutOff)
    }

    /// Ends each recipient's wait for this message: the one it names, else their oldest.
    fn answer_debts(
        &mut self,
        sender: &MemberName,
        recipients: &[MemberName],
        reply_to: Option<MailId>,
    ) -> Option<MailId> {
        let mut answered = None;
        for to in recipients {
            let debts = self.members[sender].owes.iter().filter(|(asker, _)| asker == to);
            let mut questions = debts.map(|(_, mail)| *mail);
            // A question that is still in the inbox cannot be what this message answers.
            let question = questions.find(|mail| match reply_to {
                Some(_) => *mail == reply_to,
                None => !self.is_unread(sender, *mail),
            });
            if let Some(mail) = question {
                self.emit(Event::ReplyGiven { from: sender.clone(), to: to.clone(), mail });
                answered = mail;
            }
        }
        answered.filter(|_| recipients.len() == 1)
    }

    pub(super) fn is_unread(&self, member: &MemberName, mail: Option<MailId>) -> bool {
        mail.is_some_and(|mail| self.members[member].has_unread(mail))
    }

    /// Puts a note on the board. Others see it with their next request, and are not woken for it.
    pub fn note(&mut self, author: &MemberName, text: String) -> Result<(), Refusal> {
        self.live_member(author.as_str())?;
        check_text(&text, "note")?;
        self.emit(Event::NoteAdded { note: Note { author: author.clone(), text } });
        Ok(())
    }
}
