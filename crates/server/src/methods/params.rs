//! Reading a request's parameters. A field that is not known is ignored, unless that could do harm.

use protocol::Method;
use serde_json::{Value, json};

/// Fields that restrict a request or change its meaning. A method either has them or refuses them.
const BINDING: &[&str] = &[
    "/additionalContext",
    "/ancestorThreadId",
    "/approvalPolicy",
    "/attachToSource",
    "/attachedToThreadId",
    "/beforeTurnId",
    "/cyberAccessProgram",
    "/disabledPluginIds",
    "/environments",
    "/excludedThreadIds",
    "/history",
    "/includedThreadIds",
    "/limits",
    "/originators",
    "/outputSchema",
    "/parentThreadId",
    "/path",
    "/permissionProfile",
    "/permissions",
    "/projectId",
    "/protectedPaths",
    "/runtimeWorkspaceRoots",
    "/sandbox",
    "/sandboxPolicy",
    "/sandboxPolicy/access",
    "/sandboxPolicy/readOnlyAccess",
    "/sectionId",
    "/selectedCapabilityRoots",
    "/toolOutput",
    "/verify",
];

pub(super) fn read<M: Method>(params: Value) -> Result<M, String> {
    let params = if params.is_null() { json!({}) } else { params };
    let is_set = |field: &&str| !matches!(params.pointer(field), None | Some(Value::Null | Value::Bool(false)));
    let given: Vec<_> = BINDING.iter().copied().filter(is_set).collect();
    let params: M = serde_path_to_error::deserialize(params).map_err(|error| format!("Invalid request: {error}"))?;
    if !given.is_empty() {
        let understood = serde_json::to_value(&params).unwrap_or_default();
        if let Some(field) = given.iter().find(|field| understood.pointer(field).is_none()) {
            let field = field[1..].replace('/', ".");
            return Err(format!("{} does not support `{field}`, and will not go on without it. Leave it out", M::NAME));
        }
    }
    Ok(params)
}
