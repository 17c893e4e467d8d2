//! Finds the browsers, or installs Debian's on a machine where we are root, as in CI.

use std::path::PathBuf;

use anyhow::{Context, Result};
use xshell::{Shell, cmd};

use crate::tools;

struct Browser {
    variable: &'static str,
    debian_package: &'static str,
    programs: &'static [&'static str],
}

const CHROMIUM: Browser = Browser {
    variable: "CHROMIUM",
    debian_package: "chromium",
    programs: &[
        "chromium",
        "chromium-browser",
        "google-chrome",
        "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
        r"C:\Program Files\Google\Chrome\Application\chrome.exe",
    ],
};

const FIREFOX: Browser = Browser {
    variable: "FIREFOX",
    debian_package: "firefox-esr",
    programs: &[
        "firefox",
        "firefox-esr",
        "/Applications/Firefox.app/Contents/MacOS/firefox",
        r"C:\Program Files\Mozilla Firefox\firefox.exe",
    ],
};

/// Sets `CHROMIUM` on `sh` to the browser's path, unless the user has.
pub fn chromium(sh: &Shell) -> Result<()> {
    CHROMIUM.provide(sh)
}

/// Sets `FIREFOX` on `sh` to the browser's path, unless the user has.
pub fn firefox(sh: &Shell) -> Result<()> {
    FIREFOX.provide(sh)
}

impl Browser {
    fn find(&self, sh: &Shell) -> Option<PathBuf> {
        let installed = || self.programs.iter().find_map(|name| tools::find(sh, name).ok());
        sh.var_os(self.variable).map(PathBuf::from).or_else(installed)
    }

    fn provide(&self, sh: &Shell) -> Result<()> {
        let Self { variable, debian_package, .. } = self;
        if self.find(sh).is_none() && can_use_apt(sh) {
            cmd!(sh, "apt-get update -qq").run()?;
            cmd!(sh, "apt-get install -qq --no-install-recommends {debian_package}")
                .env("DEBIAN_FRONTEND", "noninteractive")
                .ignore_stdout()
                .run()?;
        }
        let path = self.find(sh).with_context(|| {
            format!("{debian_package} is missing: install it, or set {variable} to its path")
        })?;
        sh.set_var(variable, path);
        Ok(())
    }
}

fn can_use_apt(sh: &Shell) -> bool {
    tools::find(sh, "apt-get").is_ok() && cmd!(sh, "id -u").read().is_ok_and(|id| id == "0")
}
