//! What a front end may know of the crates below: the types in operations' inputs and outputs, and the
//! pure functions that it calls while drawing. Each item is listed by name, so this file is the whole
//! of the window's reach. Something that writes or sends belongs in an [`crate::Operation`] instead.

pub mod assist {
    pub use testpion_assist::{Preview, Turn};

    pub mod proposal {
        pub use testpion_assist::proposal::{Change, Item, Level, Proposal, ProposalStore, Status, Verdict};
    }
}

pub mod checks {
    pub use testpion_checks::{Body, GrpcStatus, Subject, extract, select};
}

pub mod convert {
    pub use testpion_convert::{Import, read};

    pub mod credentials {
        pub use testpion_convert::credentials::take_typed;
    }
}

pub mod llm {
    pub use testpion_llm::{
        AiSettings, CLAUDE_APP, Kind, ModelRef, Models, PROVIDERS_FILE, Price, Provider, Tier,
    };

    pub mod usage {
        pub use testpion_llm::usage::{Call, Outcome, Total};
    }
}

pub mod privacy {
    pub use testpion_privacy::{Level, Masker, holds_mask, is_masked, is_sensitive_name};
}

pub mod runner {
    pub use testpion_runner::{Control, Live, Resume, RunEvent, StepRef};
}

pub mod script {
    pub use testpion_script::api_surface;
}

pub mod store {
    pub use testpion_store::{
        Commit, ContentHash, Home, MANIFEST, Scope, SecretStorage, Secrets, SettingsSection, TextFile,
        Workspace, real_path, relative_to,
    };

    pub mod runs {
        pub use testpion_store::runs::{
            FLAKY_WINDOW, FlakyTest, HistoryEntry, ResultFilter, Results, Retention, Run, RunState, Trigger,
        };
    }
}
