//! Lists agents or skills for a model within a bound, and finds one by the name that it gives.

use indexmap::IndexMap;

use crate::limits;
use crate::syntax::text;

/// Below this, the start of a description says nothing.
const SHORTEST_DESCRIPTION: usize = 24;
/// Kept free for the line that counts what was left out.
const LAST_LINE_BYTES: usize = 64;

/// Lists names and descriptions. The longest descriptions are cut first, and names go last.
pub(crate) fn render<'a>(items: impl Iterator<Item = (&'a str, &'a str)>) -> String {
    let items: Vec<_> = items.collect();
    let room = limits::LISTING_BYTES - LAST_LINE_BYTES;
    let size = |share: usize| -> usize {
        items.iter().map(|(name, about)| "- : \n".len() + name.len() + about.len().min(share)).sum()
    };
    let shares: Vec<_> = (SHORTEST_DESCRIPTION..=limits::DESCRIPTION_BYTES).collect();
    let share = shares[..shares.partition_point(|share| size(*share) <= room)].last();

    let mut listing = String::new();
    for (index, (name, about)) in items.iter().enumerate() {
        let line = match share {
            Some(share) => format!("- {name}: {}", text::clip(about, *share)),
            None => format!("- {name}"),
        };
        if listing.len() + line.len() >= room {
            listing += &format!("({} more can be used by name.)\n", items.len() - index);
            break;
        }
        listing.extend([&line.replace(char::is_control, " "), "\n"]);
    }
    listing
}

/// The item called `name`, or the only one that `is_alias` accepts or that is nearly called so.
pub(crate) fn find<'a, T>(
    items: &'a IndexMap<String, T>,
    name: &str,
    is_alias: impl Fn(&T) -> bool,
) -> Option<&'a T> {
    items.get(name).or_else(|| {
        let mut near = items.iter().filter(|(full, item)| {
            let short = full.rsplit(':').next().unwrap_or(full);
            full.eq_ignore_ascii_case(name) || short == name || is_alias(item)
        });
        near.next().filter(|_| near.next().is_none()).map(|(_, item)| item)
    })
}
