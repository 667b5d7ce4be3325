//! Every bound on what this crate reads and returns.

const KIB: usize = 1024;
const MIB: usize = 1024 * KIB;

/// One configuration file. A team file of ten thousand tasks takes about a quarter of this.
pub const FILE_BYTES: usize = 8 * MIB;
/// Claude Code's `.claude.json`, which grows with its history.
pub const CLAUDE_STATE_BYTES: usize = 64 * MIB;
/// One file's frontmatter. The longest published descriptions are a few kilobytes.
pub const FRONTMATTER_BYTES: usize = 64 * KIB;
/// What aliases, inputs or arguments may expand one file to.
pub const EXPANDED_BYTES: usize = 16 * MIB;
/// A team's members and tasks, with every copy that `count`, `agents`, `each` and `rounds` make.
pub const COPIED_BYTES: usize = 64 * MIB;
/// Keys and values in one file, each of which takes far more memory than its text.
pub const VALUES: usize = 500_000;
/// Entries visited in one search of a folder, which links can multiply.
pub const FOLDER_ENTRIES: usize = 50_000;
/// Levels of subfolders in one search.
pub const FOLDER_DEPTH: usize = 12;
/// Imports of imports, as in Claude Code.
pub const IMPORT_HOPS: usize = 4;
/// The instructions of one request, which fill most of a model's context at this size.
pub const INSTRUCTION_BYTES: usize = 512 * KIB;
/// One member's `knowledge`.
pub const KNOWLEDGE_BYTES: usize = 256 * KIB;
/// The list of agents in a request, and likewise of skills: about 1% of a context each.
pub const LISTING_BYTES: usize = 8 * KIB;
/// One description in such a list.
pub const DESCRIPTION_BYTES: usize = 1536;
/// The start of an agent's `MEMORY.md` that is loaded, as in Claude Code.
pub const MEMORY_BYTES: usize = 25 * KIB;
/// The same, in lines.
pub const MEMORY_LINES: usize = 200;
/// One message about a file, which may quote from it.
pub const MESSAGE_BYTES: usize = KIB;
