//! Links a release build so that it starts sooner and maps less.

use std::env;
use std::process::Command;

fn main() {
    println!("cargo::rerun-if-changed=hot-code.ld");
    let setting = |name| env::var(name).unwrap_or_default();
    // Not every linker reads scripts, so whoever has chosen their own gets the plain build.
    let has_own_linker = !setting("RUSTC_LINKER").is_empty() || setting("CARGO_ENCODED_RUSTFLAGS").contains("link");
    if setting("PROFILE") == "release" && setting("TARGET") == "x86_64-unknown-linux-gnu" && !has_own_linker {
        // The unwinder, which would otherwise be one more library to load.
        println!("cargo::rustc-link-lib=static:-bundle=gcc_eh");
        println!("cargo::rustc-link-arg-bins=-T{}/hot-code.ld", setting("CARGO_MANIFEST_DIR"));
        if setting("HOST") == setting("TARGET") && glibc().is_some_and(|version| version >= (2, 36)) {
            // Each process would otherwise page in most of a megabyte of relocations.
            println!("cargo::rustc-link-arg-bins=-Wl,-z,pack-relative-relocs");
        }
    }
}

fn glibc() -> Option<(u32, u32)> {
    let answer = String::from_utf8(Command::new("getconf").arg("GNU_LIBC_VERSION").output().ok()?.stdout).ok()?;
    let mut numbers = answer.trim().strip_prefix("glibc ")?.split('.').map(|number| number.parse().ok());
    Some((numbers.next()??, numbers.next()??))
}
