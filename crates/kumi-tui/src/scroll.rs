//! A window on a list of any length. Only the items in sight are laid out, and each only once.

use std::collections::HashMap;
use std::mem::take;
use std::rc::Rc;

use ratatui::layout::Size;
use ratatui::text::Span;
use regex::Regex;

use crate::text::Row;
use crate::theme;

/// What an item's rows depend on, besides the item.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Look {
    pub(crate) columns: usize,
    pub(crate) unfolded: bool,
}

/// Items to scroll through.
pub(crate) trait Feed {
    fn len(&self) -> usize;
    /// Changes whenever the rows of this item would.
    fn revision(&self, index: usize) -> u64;
    fn rows(&self, index: usize, look: Look) -> Vec<Row>;
    fn contains(&self, index: usize, pattern: &Regex) -> bool;
}

/// A move of the window.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Move {
    Rows(isize),
    Pages(isize),
    Start,
    End,
    /// To the last match there is.
    Find,
    EarlierMatch,
    LaterMatch,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Position {
    item: usize,
    row: usize,
}

type Layouts = HashMap<(usize, u64), Rc<[Row]>>;

/// Where a window is. Moves wait for the next frame, which knows its size.
#[derive(Debug, Default)]
pub(crate) struct Scroll {
    /// The first row in sight. With none, the window follows the end.
    top: Option<Position>,
    /// Whether it goes back to following when it reaches the end.
    follows: bool,
    moves: Vec<Move>,
    found: Option<Position>,
    at_end: bool,
    look: Look,
    layouts: Layouts,
}

impl Scroll {
    /// A window that shows the newest items.
    pub(crate) fn following() -> Self {
        Self { follows: true, at_end: true, ..Self::default() }
    }

    /// A window that starts at the top.
    pub(crate) fn from_top() -> Self {
        Self { top: Some(Position::default()), ..Self::default() }
    }

    pub(crate) fn push(&mut self, step: Move) {
        self.moves.push(step);
    }

    /// Whether the last frame showed the last row.
    pub(crate) fn at_end(&self) -> bool {
        self.at_end
    }

    /// Whether the last frame showed every row, for a window that starts at the top.
    pub(crate) fn shows_all(&self) -> bool {
        self.at_end && self.top == Some(Position::default())
    }

    /// Whether the last search found anything.
    pub(crate) fn has_match(&self) -> bool {
        self.found.is_some()
    }

    /// The rows in sight, with the matches of `pattern` marked.
    pub(crate) fn show(
        &mut self,
        feed: &dyn Feed,
        size: Size,
        unfolded: bool,
        pattern: Option<&Regex>,
    ) -> Vec<Row> {
        let look = Look { columns: size.width.into(), unfolded };
        let height = usize::from(size.height);
        let old = if look == self.look { take(&mut self.layouts) } else { Layouts::new() };
        let mut walk = Walk { feed, look, old, used: Layouts::new() };
        let end = walk.back(Position { item: feed.len(), row: 0 }, height);
        for step in take(&mut self.moves) {
            let top = self.top.map_or(end, |top| top.min(end));
            self.top = Some(self.moved(&mut walk, top, step, height, pattern));
        }
        let top = self.top.map_or(end, |top| top.min(end));
        self.at_end = top == end;
        self.top = (!(self.follows && self.at_end)).then_some(top);
        let mut rows = walk.take(top, height);
        (self.look, self.layouts) = (look, walk.used);
        if let Some(pattern) = pattern {
            rows.iter_mut().for_each(|row| mark(row, pattern));
        }
        rows
    }

    fn moved(
        &mut self,
        walk: &mut Walk<'_>,
        top: Position,
        step: Move,
        height: usize,
        pattern: Option<&Regex>,
    ) -> Position {
        let end = Position { item: walk.feed.len(), row: 0 };
        let (from, later) = match step {
            Move::Rows(rows) => return walk.by(top, rows),
            Move::Pages(pages) => return walk.by(top, pages * (height as isize - 2).max(1)),
            Move::Start => return Position::default(),
            Move::End => return end,
            Move::Find => {
                self.found = None;
                (end, false)
            }
            Move::EarlierMatch => (self.found.unwrap_or(end), false),
            Move::LaterMatch => (self.found.unwrap_or(end), true),
        };
        let found = pattern.and_then(|pattern| walk.find(from, later, pattern));
        self.found = found.or(self.found);
        found.map_or(top, |found| walk.back(found, height / 2))
    }
}

/// One frame's way through a feed. The layouts that it did not use are dropped with it.
struct Walk<'a> {
    feed: &'a dyn Feed,
    look: Look,
    old: Layouts,
    used: Layouts,
}

impl Walk<'_> {
    fn rows(&mut self, item: usize) -> Rc<[Row]> {
        let key = (item, self.feed.revision(item));
        let lay_out = || self.feed.rows(item, self.look).into();
        self.used
            .entry(key)
            .or_insert_with(|| self.old.remove(&key).unwrap_or_else(lay_out))
            .clone()
    }

    fn by(&mut self, mut at: Position, rows: isize) -> Position {
        if rows < 0 {
            return self.back(at, rows.unsigned_abs());
        }
        at.row += rows.unsigned_abs();
        while at.item < self.feed.len()
            && let Some(row) = at.row.checked_sub(self.rows(at.item).len())
        {
            at = Position { item: at.item + 1, row };
        }
        at
    }

    fn back(&mut self, mut at: Position, mut rows: usize) -> Position {
        while rows > at.row && at.item > 0 {
            rows -= at.row;
            at = Position { item: at.item - 1, row: self.rows(at.item - 1).len() };
        }
        Position { row: at.row.saturating_sub(rows), ..at }
    }

    fn take(&mut self, top: Position, height: usize) -> Vec<Row> {
        let mut rows = Vec::with_capacity(height);
        for item in top.item..self.feed.len() {
            if rows.len() == height {
                break;
            }
            let (skipped, room) = (if item == top.item { top.row } else { 0 }, height - rows.len());
            rows.extend(self.rows(item).iter().skip(skipped).take(room).cloned());
        }
        rows
    }

    /// The nearest match before or after `from`. One that is wrapped counts at its item's start.
    fn find(&mut self, from: Position, later: bool, pattern: &Regex) -> Option<Position> {
        let feed = self.feed;
        let nearest = |item: usize| {
            let rows = feed.contains(item, pattern).then(|| self.rows(item))?;
            let matches = |row: &usize| pattern.is_match(&rows[*row].to_string());
            let mut hits: Vec<_> = (0..rows.len()).filter(matches).collect();
            hits.extend(hits.is_empty().then_some(0));
            let mut hits = hits.into_iter().map(|row| Position { item, row });
            if later { hits.find(|hit| *hit > from) } else { hits.rfind(|hit| *hit < from) }
        };
        if later {
            (from.item..feed.len()).find_map(nearest)
        } else {
            (0..feed.len().min(from.item + 1)).rev().find_map(nearest)
        }
    }
}

fn mark(row: &mut Row, pattern: &Regex) {
    for Span { content, style } in take(&mut row.spans) {
        let mut end = 0;
        for hit in pattern.find_iter(&content) {
            row.push_span(Span::styled(content[end..hit.start()].to_owned(), style));
            row.push_span(Span::styled(hit.as_str().to_owned(), theme::MARKED));
            end = hit.end();
        }
        row.push_span(Span::styled(content[end..].to_owned(), style));
    }
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;

    use super::*;

    struct Numbers {
        count: usize,
        laid_out: Cell<usize>,
    }

    impl Feed for Numbers {
        fn len(&self) -> usize {
            self.count
        }
        fn revision(&self, _: usize) -> u64 {
            0
        }
        fn rows(&self, index: usize, _: Look) -> Vec<Row> {
            self.laid_out.update(|count| count + 1);
            vec![format!("{index}a").into(), format!("{index}b").into()]
        }
        fn contains(&self, index: usize, pattern: &Regex) -> bool {
            pattern.is_match(&format!("{index}a {index}b"))
        }
    }

    fn numbers(count: usize) -> Numbers {
        Numbers { count, laid_out: Cell::new(0) }
    }

    fn shown(scroll: &mut Scroll, feed: &Numbers, pattern: Option<&Regex>) -> Vec<String> {
        scroll.show(feed, Size::new(10, 3), false, pattern).iter().map(Row::to_string).collect()
    }

    #[test]
    fn only_what_is_in_sight_is_laid_out_and_only_once() {
        let (feed, mut scroll) = (numbers(1_000_000), Scroll::following());
        assert_eq!(shown(&mut scroll, &feed, None), ["999998b", "999999a", "999999b"]);
        shown(&mut scroll, &feed, None);
        assert_eq!(feed.laid_out.get(), 2);
    }

    #[test]
    fn a_window_that_was_scrolled_back_stays_put_until_it_reaches_the_end_again() {
        let mut scroll = Scroll::following();
        scroll.push(Move::Rows(-2));
        assert_eq!(shown(&mut scroll, &numbers(5), None), ["2b", "3a", "3b"]);
        assert_eq!(shown(&mut scroll, &numbers(6), None), ["2b", "3a", "3b"]);
        scroll.push(Move::Rows(50));
        shown(&mut scroll, &numbers(6), None);
        assert_eq!(shown(&mut scroll, &numbers(7), None), ["5b", "6a", "6b"]);
    }

    #[test]
    fn a_search_steps_through_matches_from_the_newest() {
        let (feed, mut scroll) = (numbers(30), Scroll::following());
        let pattern = Regex::new("7b").unwrap();
        let steps = [(Move::Find, "27b"), (Move::EarlierMatch, "17b"), (Move::LaterMatch, "27b")];
        for (step, middle) in steps {
            scroll.push(step);
            assert_eq!(shown(&mut scroll, &feed, Some(&pattern))[1], middle);
        }
    }
}
