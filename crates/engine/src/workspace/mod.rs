//! What a thread does in its workspace, all through an executor that is started again whenever it is not there.

pub(crate) mod checkpoint;
pub(crate) mod commands;
mod files;
pub(crate) mod protect;
pub(crate) mod undo;

use std::path::{Path, PathBuf};

use executor::{Executor, Hello, Link, News, Welcome};
use text::Secrets;
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};

use crate::error::Stop;
use crate::thread::Thread;

pub(crate) struct Workspace {
    /// As the latest executor found it.
    pub welcome: Welcome,
    asked_cwd: PathBuf,
    pub news: UnboundedReceiver<News>,
    news_sender: UnboundedSender<News>,
    current: Option<(Hello, Executor)>,
}

impl Workspace {
    pub(crate) async fn open(hello: Hello, secrets: Secrets) -> Result<Self, executor::Error> {
        let (news_sender, news) = unbounded_channel();
        let (executor, welcome) = Link::open(&hello)?.ready(secrets, news_sender.clone()).await?;
        Ok(Self { welcome, asked_cwd: hello.cwd.clone(), news, news_sender, current: Some((hello, executor)) })
    }

    pub(crate) fn executor(&self) -> Option<Executor> {
        self.current.as_ref().map(|(_, executor)| executor.clone()).filter(Executor::is_alive)
    }

    /// `wanted` as the executor resolved it, if it has.
    pub(crate) fn cwd_for(&self, wanted: &Path) -> PathBuf {
        if self.asked_cwd == wanted { self.welcome.cwd.clone() } else { wanted.into() }
    }

    /// Goes by the working directory's resolved name from now on.
    pub(crate) fn settle_cwd(&mut self) -> PathBuf {
        self.asked_cwd.clone_from(&self.welcome.cwd);
        self.current.iter_mut().for_each(|(hello, _)| hello.cwd.clone_from(&self.welcome.cwd));
        self.welcome.cwd.clone()
    }

    pub(crate) fn give_up(&mut self) -> Option<Executor> {
        self.current.take().map(|(_, executor)| executor).filter(Executor::is_alive)
    }
}

impl Thread {
    /// An executor under the present settings. Commands keep an earlier one up for as long as they run.
    pub(crate) async fn executor(&mut self) -> Result<Executor, Stop> {
        let hello = self.setup.hello(&self.log.thread_id);
        if let Some((current, executor)) = &self.workspace.current
            && *current == hello
            && executor.is_alive()
        {
            return Ok(executor.clone());
        }
        let ready = Link::open(&hello)?.ready(self.secrets.clone(), self.workspace.news_sender.clone());
        let (executor, welcome) = self.attend(ready).await??;
        for warning in welcome.survey.warnings.iter().filter(|it| !self.workspace.welcome.survey.warnings.contains(it))
        {
            self.log.warn(warning.clone());
        }
        (self.workspace.welcome, self.workspace.asked_cwd) = (welcome, hello.cwd.clone());
        self.workspace.current = Some((hello, executor.clone()));
        Ok(executor)
    }
}
