//! What `codex exec` takes and windlass does not. Each is refused by name, so that no script runs on without it.

use clap::error::ErrorKind;
use clap::{Arg, ArgAction, ArgMatches, Args, Command, Error, FromArgMatches};

const HOSTED: &str = "windlass has no hosted or remote service";

/// Each with its spellings, the long one first, and the reason.
const UNSUPPORTED: &[(&[&str], &str)] = &[
    (&["--worktree"], "run `git worktree add ../task && windlass exec -C ../task PROMPT`"),
    (&["--cloud"], HOSTED),
    (&["--env"], HOSTED),
    (&["--remote"], HOSTED),
    (&["--remote-auth-token-env"], HOSTED),
    (&["--cyber-access-program"], HOSTED),
    (&["--dangerously-bypass-hook-trust"], "windlass runs no hooks"),
    (&["--full-auto"], "use `--sandbox workspace-write`"),
    (&["--ask-for-approval", "-a"], "exec never waits for a person. To have a model decide, use --approve-for-me"),
];

pub struct Unsupported;

impl Args for Unsupported {
    fn augment_args(command: Command) -> Command {
        UNSUPPORTED.iter().fold(command, |command, (spellings, _)| {
            let name = spellings[0];
            let short = spellings.get(1).and_then(|short| short.chars().last());
            let flag = Arg::new(name).long(name.trim_start_matches('-')).short(short);
            command.arg(flag.hide(true).action(ArgAction::Append).num_args(0..))
        })
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl FromArgMatches for Unsupported {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, Error> {
        let is_used = |name| matches.ids().any(|id| id == name);
        UNSUPPORTED.iter().find(|(spellings, _)| is_used(spellings[0])).map_or(Ok(Self), |(spellings, reason)| {
            Err(Error::raw(
                ErrorKind::UnknownArgument,
                format!("`{}` is not supported: {reason}.", spellings.join("` or `")),
            ))
        })
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), Error> {
        Self::from_arg_matches(matches).map(drop)
    }
}
