//! The flags that say which model works, and with what rights. Each subcommand that starts threads has them.

use anyhow::Result;
use clap::Args;
use config::Sources;
use protocol::{ApprovalPolicy, Reviewer, SandboxMode, ThreadStartParams};

use crate::cli::Workspace;
use crate::local_model;

#[derive(Args)]
pub struct Agent {
    /// The model to ask
    #[arg(short, long)]
    pub model: Option<String>,
    /// Use a model that llama.cpp, Ollama or LM Studio serves on this machine
    #[arg(long)]
    oss: bool,
    /// Like --oss, but try only this provider: llamacpp, ollama or lmstudio
    #[arg(long, value_name = "ID")]
    local_provider: Option<String>,
    #[command(flatten)]
    pub workspace: Workspace,
    /// Let commands stage and commit with git
    #[arg(long)]
    allow_git: bool,
    /// Let a model judge requests for approval. The sandbox defaults to workspace-write
    #[arg(long, conflicts_with = "yolo")]
    approve_for_me: bool,
}

impl Agent {
    pub fn is_local(&self) -> bool {
        self.oss || self.local_provider.is_some()
    }

    pub fn sources(&self) -> Result<Sources> {
        let mut sources = self.workspace.sources()?;
        sources.overrides.extend(self.allow_git.then(|| "allow_git=true".into()));
        sources.overrides.extend(self.local_provider.as_ref().map(|id| format!("oss_provider={id}")));
        Ok(sources)
    }

    pub async fn thread(&self, sources: &Sources) -> Result<ThreadStartParams> {
        let (cwd, choices) = (self.workspace.cwd()?, self.workspace.choices());
        let (model_provider, model) = if self.is_local() {
            let config = config::load(sources, &cwd, &choices)?;
            Some(local_model::find(&config, self.model.as_deref()).await?).unzip()
        } else {
            (None, self.model.clone())
        };
        let (yolo, is_judged) = (self.workspace.yolo, self.approve_for_me);
        Ok(ThreadStartParams {
            cwd: Some(cwd),
            model,
            model_provider,
            sandbox: choices.sandbox.or(is_judged.then_some(SandboxMode::WorkspaceWrite)),
            approval_policy: yolo.then_some(ApprovalPolicy::Never).or(is_judged.then_some(ApprovalPolicy::OnRequest)),
            approvals_reviewer: is_judged.then_some(Reviewer::AutoReview),
            additional_directories: choices.writable_roots,
            additional_hosts: choices.allow_hosts,
            pass_env: choices.pass_env,
            ..ThreadStartParams::default()
        })
    }
}
