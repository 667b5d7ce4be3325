//! A bare repository through which the states of a tree travel between machines, as git bundles.
//!
//! It borrows no objects, so the other machine can name nothing but what was put here for it.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use bstr::ByteSlice;
use kumi_shell::Env;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use crate::error::{At, Error, Result};
use crate::git::{Git, path_from};
use crate::project::blocking;
use crate::store::{blob, private_dir};
use crate::version::if_present;
use crate::{paths, swap};

/// Has git take every file byte for byte, whatever the project's own attributes say.
const VERBATIM: &str = "* -text -eol -filter -ident -working-tree-encoding\n";

const SENT: &str = "refs/heads/sent";
const RECEIVED: &str = "refs/heads/received";

/// The most that one step may list, and the most content, which is held in memory.
const MAX_LISTING_BYTES: u64 = 64 << 20;
const MAX_CONTENT_BYTES: u64 = 256 << 20;

/// One state of a tree: a commit in a [`Depot`].
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct Snapshot(String);

impl TryFrom<String> for Snapshot {
    type Error = &'static str;

    fn try_from(id: String) -> Result<Self, Self::Error> {
        let is_id = id.len() == 40 && id.bytes().all(|byte| byte.is_ascii_hexdigit());
        if is_id { Ok(Self(id)) } else { Err("that is not the id of a commit") }
    }
}

/// How one file differs between two snapshots.
pub(crate) struct Difference {
    pub name: PathBuf,
    pub old: Option<File>,
    pub new: Option<File>,
}

/// A file in a snapshot.
pub(crate) struct File {
    pub kind: Kind,
    pub bytes: Vec<u8>,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Kind {
    Plain,
    Executable,
    Link,
}

/// The snapshots of one team on one machine. Clones share them.
#[derive(Clone)]
pub struct Depot {
    dir: Arc<Path>,
    env: Arc<Env>,
    /// Held while a bundle is made or taken in, which moves a branch.
    branches: Arc<Mutex<()>>,
}

impl Depot {
    /// Makes an empty depot in `dir`, in place of whatever a killed process has left there.
    pub async fn create(dir: &Path, env: Env) -> Result<Self> {
        let dir = dir.to_owned();
        blocking(move || {
            if_present(fs::remove_dir_all(&dir)).at(&dir)?;
            let dir = private_dir(&dir)?.into();
            let depot = Self { dir, env: Arc::new(env), branches: Arc::default() };
            depot.git().call("init --quiet --bare --template= --object-format=sha1").bytes()?;
            take_verbatim(&depot.dir).map(|()| depot)
        })
        .await
    }

    async fn with<T: Send + 'static>(&self, work: impl FnOnce(&Self) -> T + Send + 'static) -> T {
        let depot = self.clone();
        blocking(move || work(&depot)).await
    }

    fn git(&self) -> Git<'_> {
        Git { root: &self.dir, env: &self.env }
    }

    /// Names the repository, since the user's settings may forbid finding a bare one.
    fn call(&self, words: &'static str) -> crate::git::Call {
        self.git().call(words).variable("GIT_DIR", &*self.dir)
    }

    /// Where it is.
    pub fn dir(&self) -> &Path {
        &self.dir
    }

    /// The snapshot that came in last.
    pub async fn latest(&self) -> Result<Option<Snapshot>> {
        let find = |depot: &Self| depot.call("rev-parse --verify --quiet").arg(RECEIVED).answer();
        Ok(self.with(find).await?.map(Snapshot))
    }

    /// Whether `snapshot` is here.
    pub async fn has(&self, snapshot: &Snapshot) -> bool {
        let name = format!("{}^{{commit}}", snapshot.0);
        self.with(|depot| depot.call("cat-file -e").arg(name).bytes().is_ok()).await
    }

    /// Writes to `file` all that a depot which has `base` lacks of `snapshot`.
    pub async fn pack(
        &self,
        snapshot: &Snapshot,
        base: Option<&Snapshot>,
        file: &Path,
    ) -> Result<()> {
        let (id, file) = (snapshot.0.clone(), file.to_owned());
        let base = base.map(|base| format!("^{}", base.0));
        self.with(move |depot| {
            let _alone = depot.branches.lock();
            depot.call("update-ref").args([SENT, &id]).bytes()?;
            depot.call("bundle create --quiet").arg(file).arg(SENT).args(base).bytes().map(drop)
        })
        .await
    }

    /// Takes in the bundle in `file`, which must bring `snapshot`.
    pub async fn unpack(&self, snapshot: &Snapshot, file: &Path) -> Result<()> {
        let (id, file) = (snapshot.0.clone(), file.to_owned());
        self.with(move |depot| {
            let _alone = depot.branches.lock();
            // A few bytes of a pack can ask for any amount of memory.
            let unbundle = depot.call("bundle unbundle").variable("GIT_ALLOC_LIMIT", "1g");
            unbundle.arg(file).bytes()?;
            depot.call("update-ref").args([RECEIVED, &id]).bytes().map(drop)
        })
        .await
    }

    /// Makes `root` a repository whose one commit is `snapshot`. The snapshot is trusted.
    pub async fn check_out(&self, snapshot: &Snapshot, root: &Path) -> Result<()> {
        let (id, root) = (snapshot.0.clone(), private_dir(root)?);
        self.with(move |depot| {
            let git = Git { root: &root, env: &depot.env };
            git.call("init --quiet --template= --object-format=sha1").bytes()?;
            take_verbatim(&root.join(".git"))?;
            git.call("config maintenance.auto false").bytes()?;
            let fetch = git.call("-c protocol.version=2 fetch --quiet --depth=1");
            fetch.arg(&*depot.dir).arg(&id).bytes()?;
            git.call("checkout --quiet -B kumi").arg(&id).bytes().map(drop)
        })
        .await
    }

    /// The files that `index` lists.
    pub(crate) fn listed(&self, index: &Path) -> Result<BTreeSet<PathBuf>> {
        Ok(names_in(&self.call("ls-files -z").index(index).bytes()?))
    }

    /// Has `index` list the files of `snapshot`.
    pub(crate) fn relist(&self, index: &Path, snapshot: &Snapshot) -> Result<()> {
        self.call("read-tree --reset -i").arg(&snapshot.0).index(index).bytes().map(drop)
    }

    /// Records the `files` of `root` and no others, on top of `parent`, which is returned if they
    /// are as it has them. Only the files that changed since `index` listed them are read.
    pub(crate) fn record(
        &self,
        root: &Path,
        index: &Path,
        files: &BTreeSet<PathBuf>,
        parent: Option<&Snapshot>,
    ) -> Result<Snapshot> {
        let update = |words, names: Vec<&PathBuf>| {
            let names = names.into_iter().flat_map(|name| [blob(name), b"\0"]);
            let call = Git { root, env: &self.env }.call(words).variable("GIT_DIR", &*self.dir);
            call.variable("GIT_WORK_TREE", root).index(index).input(bstr::concat(names)).bytes()
        };
        let listed = self.listed(index)?;
        if !listed.is_subset(files) {
            update("update-index --force-remove -z --stdin", listed.difference(files).collect())?;
        }
        update("update-index --add --remove --replace -z --stdin", files.iter().collect())?;
        let tree = self.call("write-tree").index(index).line()?;
        if let Some(parent) = parent
            && self.call("rev-parse").arg(format!("{}^{{tree}}", parent.0)).line()? == tree
        {
            return Ok(parent.clone());
        }
        let commit = self.call("-c user.name=Kumi -c user.email=kumi@localhost commit-tree -m");
        let parent = parent.into_iter().flat_map(|parent| ["-p", &parent.0]);
        commit.arg("The files as they stand").arg(tree).args(parent).line().map(Snapshot)
    }

    /// How `to` differs from `from`. Neither is trusted: every name stays inside a tree and outside
    /// its `.git`, and there is a bound on how much is read.
    pub(crate) fn differences(&self, from: &Snapshot, to: &Snapshot) -> Result<Vec<Difference>> {
        // Folders are listed too, or a maze of empty ones would never reach the bound.
        let list = self.call("diff-tree -r -t -z --raw --no-renames --no-abbrev");
        let listing = list.args([&from.0, &to.0]).bytes_up_to(MAX_LISTING_BYTES)?;
        let fields: Vec<_> = listing.split_str("\0").collect();
        let rows = fields.chunks_exact(2).map(|row| Row::parse(row[0], path_from(row[1])));
        let rows: Vec<_> = rows.collect::<Result<_>>()?;

        let sides = rows.iter().flat_map(|row| [row.old, row.new]).flatten();
        let ids = bstr::concat(sides.flat_map(|(_, id)| [id, b"\n"]));
        let contents = self.call("cat-file --batch").input(ids).bytes_up_to(MAX_CONTENT_BYTES)?;
        let mut contents = &contents[..];
        let mut differences = Vec::new();
        for row in rows.iter().filter(|row| row.old.is_some() || row.new.is_some()) {
            let mut read = |(kind, _)| match next_blob(&mut contents) {
                Some(bytes) => Ok(File { kind, bytes: bytes.to_vec() }),
                None => Err(unfit(row.name, "has no content")),
            };
            let (old, new) = (row.old.map(&mut read).transpose()?, row.new.map(read).transpose()?);
            differences.push(Difference { name: row.name.to_owned(), old, new });
        }
        Ok(differences)
    }
}

/// One line of `git diff-tree`. A side is a file's kind and id, or nothing for a folder too.
struct Row<'a> {
    name: &'a Path,
    old: Option<(Kind, &'a [u8])>,
    new: Option<(Kind, &'a [u8])>,
}

impl<'a> Row<'a> {
    fn parse(head: &'a [u8], name: &'a Path) -> Result<Self> {
        let is_plain = blob(name).split_str("/").all(|part| !matches!(part, b"" | b"." | b".."));
        if !is_plain || paths::has_part(name, ".git") || name.iter().any(swap::is_spare) {
            return Err(unfit(name, "is not a name that a file of the project can have"));
        }
        let side = |mode: &[u8], id| match mode {
            b"000000" | b"040000" => Ok(None),
            b"100644" => Ok(Some((Kind::Plain, id))),
            b"100755" => Ok(Some((Kind::Executable, id))),
            b"120000" => Ok(Some((Kind::Link, id))),
            _ => Err(unfit(name, "is neither a file nor a link")),
        };
        match head.split_str(" ").collect::<Vec<_>>()[..] {
            [[b':', old_mode @ ..], new_mode, old, new, _] => {
                Ok(Self { name, old: side(old_mode, old)?, new: side(new_mode, new)? })
            }
            _ => Err(unfit(name, "is listed in an unknown form")),
        }
    }
}

/// Takes one answer off the output of `git cat-file --batch`.
fn next_blob<'a>(output: &mut &'a [u8]) -> Option<&'a [u8]> {
    let (head, rest) = output.split_once_str("\n")?;
    let size = head.split_once_str(" blob ")?.1.to_str().ok()?.parse().ok()?;
    let (bytes, rest) = rest.split_at_checked(size)?;
    *output = rest.get(1..)?;
    Some(bytes)
}

fn unfit(name: &Path, problem: &'static str) -> Error {
    Error::UnfitFile { name: name.to_owned(), problem }
}

/// The names in a list that git has printed with `-z`.
pub(crate) fn names_in(list: &[u8]) -> BTreeSet<PathBuf> {
    list.split_str("\0").filter(|name| !name.is_empty()).map(|it| path_from(it).into()).collect()
}

fn take_verbatim(git_dir: &Path) -> Result<()> {
    let info = git_dir.join("info");
    fs::create_dir_all(&info).and_then(|()| fs::write(info.join("attributes"), VERBATIM)).at(&info)
}
