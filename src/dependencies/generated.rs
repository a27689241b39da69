//! Files that git ignores and that a project needs in any language: generated code, and the versions of its tools.

use std::path::Path;

use super::{Kind, has_extension, name_of};

const GENERATED_FOLDERS: [&str; 2] = ["generated", "__generated__"];
const GENERATED_ENDINGS: [&str; 7] = [".pb.go", "_gen.go", "_pb2.py", "_pb2_grpc.py", "_pb.js", "_pb.ts", ".gen.ts"];
const SCHEMA_EXTENSIONS: [&str; 5] = ["proto", "graphql", "gql", "prisma", "thrift"];
const VERSION_FILES: [&str; 4] = [".python-version", ".node-version", ".nvmrc", ".tool-versions"];

pub(super) fn kind_of(_top: &Path, path: &Path) -> Option<Kind> {
    let name = name_of(path);
    if GENERATED_FOLDERS.contains(&name) || GENERATED_ENDINGS.iter().any(|ending| name.ends_with(ending)) {
        Some(Kind::Generated)
    } else {
        VERSION_FILES.contains(&name).then_some(Kind::Plain)
    }
}

pub(super) fn is_schema(path: &Path) -> bool {
    has_extension(path, &SCHEMA_EXTENSIONS)
        || ["openapi.", "swagger."].iter().any(|start| name_of(path).starts_with(start))
}
