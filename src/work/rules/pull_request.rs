//! From the push of a delegation's work to the end of its pull request.

use jiff::{SignedDuration, Timestamp};

use super::event::Poll;
use super::publication::{PrState, Publication, PullRequest, Push, Route};
use super::round::{Cause, Round};
use super::state::Delegation;
use super::worktree::Merged;

const USUAL_POLL: SignedDuration = SignedDuration::from_secs(60);
/// A push that could not reach its forge is tried again, after one minute and then twice as long each time.
const MOST_PUSH_TRIES: u32 = 10;

/// How long pix keeps asking a forge that never answers. It covers a weekend without a network.
const LONGEST_TROUBLE: SignedDuration = SignedDuration::from_hours(72);

const CLOSED: &str = "its pull request was closed without a merge";
const MERGED_IN_PART: &str = "its pull request was merged without its latest changes";

impl Delegation {
    pub fn pull_request(&self) -> Option<&PullRequest> {
        self.publication.as_ref()?.pr.as_ref()
    }

    /// Its pull request's, as long as its work has neither landed nor been discarded.
    pub(super) fn review_state(&self) -> Option<PrState> {
        let is_live = self.present_worktree().is_some() && !self.has_settled_latest_round();
        self.pull_request().filter(|_| is_live).map(|pr| pr.state)
    }

    /// Whether pix pushes its work without being asked again.
    pub(super) fn pushes_itself(&self) -> bool {
        self.assignment.pr.is_some() || self.publication.as_ref().is_some_and(|own| own.owes_push)
    }

    /// Its pull request has all of its work.
    pub(super) fn is_published(&self) -> bool {
        let Some(Publication { pushed: Some(pushed), round, .. }) = &self.publication else { return false };
        let content = self.changes.as_ref().and_then(|changes| changes.content.as_ref());
        !self.has_round_under_way()
            && (*round == self.latest_round_number() || content == Some(&pushed.content))
    }

    /// A later round that has failed shows as failed, even if it has changed nothing.
    pub(super) fn is_in_review(&self) -> bool {
        let was_pushed = self.publication.as_ref().is_some_and(|own| own.round == self.latest_round_number());
        self.review_state() == Some(PrState::Open)
            && self.is_published()
            && (was_pushed || self.rounds.last().is_some_and(Round::has_gone_well))
    }

    pub(super) fn is_publishing(&self) -> bool {
        self.may_push() && self.rounds.last().is_some_and(Round::has_gone_well)
    }

    fn may_push(&self) -> bool {
        let has_news = match self.pull_request() {
            None => self.has_changes() && !self.has_settled_latest_round(),
            Some(_) => self.review_state() == Some(PrState::Open) && !self.is_published(),
        };
        self.pushes_itself()
            && has_news
            && !self.is_closed
            && !self.has_round_under_way()
            && self.pending().is_none()
    }

    /// When a push that has failed is tried again. Meanwhile it stays `needs_you`, and so notifies only once.
    pub fn next_push_try(&self) -> Option<Timestamp> {
        self.push_at.filter(|_| self.will_push_again())
    }

    fn will_push_again(&self) -> bool {
        self.may_push()
            && self.push_tries < MOST_PUSH_TRIES
            && self.merge_failure().is_some_and(|failure| failure.may_pass)
    }

    pub(super) fn is_push_due(&self) -> bool {
        self.is_publishing() || (self.will_push_again() && self.push_at.is_none())
    }

    pub(super) fn put_push_off(&mut self, asked_for: Option<SignedDuration>, now: Timestamp) {
        self.push_tries = if self.is_publishing() { 1 } else { self.push_tries + 1 };
        let pause = USUAL_POLL * (1 << (self.push_tries - 1));
        self.push_at = now.saturating_add(pause.max(asked_for.unwrap_or_default())).ok();
    }

    /// Why its pull request needs a person.
    pub fn review_problem(&self) -> Option<&str> {
        match self.review_state().filter(|_| !self.has_round_under_way())? {
            PrState::Open => self.publication.as_ref()?.obstacle.as_deref().filter(|_| self.is_in_review()),
            _ if self.is_closed => None,
            PrState::Closed => Some(CLOSED),
            PrState::Merged => Some(MERGED_IN_PART),
        }
    }

    /// While a round runs, whatever the forge says would be about older work.
    pub fn followed(&self) -> Option<&Publication> {
        let is_still = !self.has_round_under_way() && !self.is_push_due();
        self.publication
            .as_ref()
            .filter(|own| self.review_state() == Some(PrState::Open) && is_still && !own.is_given_up)
    }

    pub(super) fn note_pushing(&mut self, route: Route, pushed: Option<Push>, pushing: Option<Push>) {
        let publication = self.publication.get_or_insert_default();
        if publication.route.branch != route.branch {
            *publication = Publication { polls: publication.polls, ..Publication::default() };
        }
        (publication.route, publication.pushed, publication.pushing) = (route, pushed, pushing);
    }

    pub(super) fn note_published(&mut self, round: u32, pr: PullRequest, upstream: String, was_asked: bool) {
        let is_latest = round == self.latest_round_number();
        let Some(publication) = &mut self.publication else { return };
        let Some(push) = publication.pushing.take() else { return };
        (publication.pushed, publication.pr, publication.round) = (Some(push), Some(pr), round);
        (publication.obstacle, publication.trouble, publication.poll_at) = (None, None, None);
        (publication.trouble_since, publication.is_given_up) = (None, false);
        publication.polls += 1;
        publication.owes_push &= !is_latest;
        if was_asked {
            publication.feedback_rounds = 0;
        }
        self.worktree.iter_mut().for_each(|tree| tree.upstream = Some(upstream.clone()));
        if let Some(latest) = self.rounds.last_mut().filter(|_| is_latest) {
            latest.merge_failure = None;
            self.pending.take_if(|pending| pending.cause == Cause::Merge);
        }
    }

    pub(super) fn note_poll(&mut self, poll: Poll, now: Timestamp) {
        if self.followed().is_none_or(|own| own.polls != poll.number) {
            return;
        }
        let may_hand_over =
            self.is_in_review() && self.pending().is_none_or(|own| own.cause == Cause::Review);
        let may_go_on = self.may_go_on();
        let Some(publication) = &mut self.publication else { return };
        publication.polls += 1;
        publication.poll_at = now.saturating_add(poll.wait.unwrap_or(USUAL_POLL)).ok();
        let since = poll.trouble.as_ref().map(|_| publication.trouble_since.unwrap_or(now));
        publication.is_given_up = since.is_some_and(|since| now.duration_since(since) > LONGEST_TROUBLE);
        if let Some(trouble) = poll.trouble.as_ref().filter(|_| publication.is_given_up) {
            publication.obstacle = Some(format!("pix has stopped following its pull request: {trouble}"));
        }
        (publication.trouble, publication.trouble_since) = (poll.trouble, since);
        if publication.trouble.is_some() || !may_hand_over {
            return;
        }
        let Some(feedback) = poll.feedback else {
            publication.feedback = None;
            publication.obstacle = poll.obstacle;
            // The comment that it was to get has been deleted, or the CI has passed at another try.
            self.pending.take_if(|pending| pending.cause == Cause::Review);
            return;
        };
        let hindrance = match publication.feedback_rounds >= publication.route.retries {
            true => Some("it has no round left for that"),
            false => (!may_go_on).then_some("it cannot be woken for that"),
        };
        publication.obstacle =
            hindrance.map(|why| format!("its pull request has {}, and {why}", feedback.summary));
        if hindrance.is_none() {
            (publication.feedback, publication.owes_push) = (Some(feedback), true);
            if self.pending().is_none() {
                self.plan_round(Cause::Review).retry = 0;
            }
        }
    }

    /// For a round that has reached the model. Only now does feedback count as seen, since its own round may be
    /// overtaken by a message, or be cut off early. Then a later poll finds it again, or the next round repeats it.
    pub(super) fn settle_feedback(&mut self, cause: Cause) {
        let Some(publication) = &mut self.publication else { return };
        if let Some(feedback) = publication.feedback.take()
            && matches!(cause, Cause::Review | Cause::Resume)
        {
            publication.seen.extend(feedback.ids);
            publication.feedback_rounds += 1;
        }
    }

    /// What a message leads to is not the fix that pix has asked for, once that has been dealt with.
    pub(super) fn forget_owed_push(&mut self) {
        let is_published = self.is_published();
        self.publication.iter_mut().for_each(|own| own.owes_push &= !is_published);
    }

    pub(super) fn note_pr_ending(
        &mut self,
        ended: PullRequest,
        merged_as: Option<String>,
        into: String,
        upstream: String,
    ) {
        let is_its_own = |own: &&mut Publication| own.pr.as_ref().is_some_and(|pr| pr.number == ended.number);
        if let Some(publication) = self.publication.as_mut().filter(is_its_own) {
            (publication.pr, publication.merged_as, publication.trouble) = (Some(ended), merged_as, None);
            publication.route.into = into;
            self.worktree.iter_mut().for_each(|tree| tree.upstream = Some(upstream.clone()));
            self.pending.take_if(|pending| matches!(pending.cause, Cause::Review | Cause::Merge));
        }
    }

    /// A round that was running when the forge merged its work may still turn out to have changed nothing.
    pub(super) fn land_if_merged_there(&mut self, now: Timestamp) {
        let is_due = self.review_state() == Some(PrState::Merged) && self.is_published();
        let Some(Publication { merged_as: Some(commit), pushed: Some(pushed), route, .. }) =
            self.publication.as_ref().filter(|_| is_due).cloned()
        else {
            return;
        };
        let merged = Merged { into: route.into, commit, content: pushed.content, ..Merged::default() };
        self.note_merge(self.latest_round_number(), merged, pushed.origin, now);
        (self.must_close, self.pending) = (true, None);
    }
}
