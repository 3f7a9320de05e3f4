//! The sandbox on every kind of host. Each refusal has a control that succeeds outside it.

#![allow(clippy::expect_used, clippy::unwrap_used, reason = "a panic here is how a test fails")]

mod command;
mod denials;
mod files;
mod hosts;
mod machine;
mod network;
mod processes;
mod secrets;
mod sockets;
mod tools;
