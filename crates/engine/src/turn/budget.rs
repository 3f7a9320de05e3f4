//! What a turn has used, and the limits on that.

use std::time::Duration;

use model::Usage;
use protocol::{ErrorKind, Limits, Notification, TokenCounts, TokenUsage};
use tokio::time::Instant;

use crate::Error;
use crate::error::Stop;
use crate::thread::Thread;
use crate::thread::setup::Setup;

#[derive(Default)]
pub(crate) struct Budget {
    limits: Limits,
    deadline: Option<Instant>,
    steps: u64,
    pub(super) usage: TokenCounts,
    /// None until a model with a price has been asked.
    pub(super) cost: Option<f64>,
}

impl Budget {
    pub(super) fn new(limits: Limits, setup: &Setup) -> Result<Self, Error> {
        let model = &setup.settings.model;
        if limits.max_cost.is_some() && setup.config.price(model).is_none() {
            return Err(Error::Refused(format!(
                "--max-cost needs a price for the model `{model}`. Give one under [prices.\"{model}\"] in config.toml, \
                 or use --max-tokens"
            )));
        }
        let deadline = limits.timeout_ms.and_then(|ms| Instant::now().checked_add(Duration::from_millis(ms)));
        Ok(Self { limits, deadline, ..Self::default() })
    }

    pub(crate) fn deadline(&self) -> Option<Instant> {
        self.deadline
    }

    pub(super) fn stop_clock(&mut self) {
        self.deadline = None;
    }

    pub(crate) fn check_time(&self) -> Result<(), Stop> {
        match self.deadline {
            Some(deadline) if deadline <= Instant::now() => Err(reached("time", "--timeout")),
            _ => Ok(()),
        }
    }

    /// Counts a request to the model, if there is room for one.
    pub(super) fn take_step(&mut self) -> Result<(), Stop> {
        let Limits { max_steps, max_tokens, max_cost, .. } = self.limits;
        if let Some(most) = max_steps.filter(|most| self.steps >= *most) {
            return Err(reached(&format!("{most} model requests"), "--max-steps"));
        }
        if let Some(most) = max_tokens.filter(|most| self.usage.total_tokens >= *most) {
            return Err(reached(&format!("{most} tokens"), "--max-tokens"));
        }
        if let Some(most) = max_cost.filter(|most| self.cost.unwrap_or_default() >= *most) {
            return Err(reached(&format!("${most}"), "--max-cost"));
        }
        if self.steps > 0 && self.usage.total_tokens == 0 && (max_tokens.is_some() || max_cost.is_some()) {
            let message =
                "the provider reports no usage, so --max-tokens and --max-cost cannot be kept. Use --max-steps";
            return Err(Stop::failed(ErrorKind::Other, message));
        }
        self.steps += 1;
        Ok(())
    }
}

fn reached(limit: &str, flag: &str) -> Stop {
    Stop::failed(ErrorKind::SessionBudgetExceeded, format!("the turn reached its limit of {limit} ({flag})"))
}

impl Thread {
    pub(super) fn take_step(&mut self) -> Result<(), Stop> {
        self.turn.as_mut().map_or(Ok(()), |turn| turn.budget.take_step())
    }

    pub(crate) fn count_usage(&mut self, usage: Usage) {
        let last = TokenCounts {
            total_tokens: usage.input.saturating_add(usage.output),
            input_tokens: usage.input,
            cached_input_tokens: usage.cache_read,
            cache_write_input_tokens: usage.cache_write,
            output_tokens: usage.output,
            reasoning_output_tokens: usage.reasoning,
        };
        let (config, model) = (&self.setup.config, &self.setup.settings.model);
        let last_cost = config.price(model).map(|price| price.cost(&last));
        if let Some(budget) = self.turn.as_mut().map(|turn| &mut turn.budget) {
            budget.usage.add(last);
            budget.cost = last_cost.map(|cost| cost + budget.cost.unwrap_or_default()).or(budget.cost);
        }
        let mut total = self.log.memory().usage.as_ref().map(|usage| usage.total).unwrap_or_default();
        total.add(last);
        let token_usage = TokenUsage { total, last, model_context_window: config.context_window(model), last_cost };
        self.log.tell(Notification::TokenUsageUpdated { scope: self.scope.clone(), token_usage });
    }
}
