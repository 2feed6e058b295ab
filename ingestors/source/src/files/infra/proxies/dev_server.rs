//! `proxy.conf.json`, from which a front end's development server takes its rules.

use blastline_model::declared::Declarations;
use blastline_model::forward::Forward;

use super::{add, rewrite};
use crate::files::document::Value;

pub(in crate::files::infra) fn read(_: &str, documents: &[Value], out: &mut Declarations) {
    for (path, options) in documents.iter().flat_map(Value::entries).filter(|(path, _)| path.starts_with('/'))
    {
        let mut rule = Forward::under(path);
        for (expression, replacement) in options["pathRewrite"].entries() {
            rewrite(&mut rule, expression, replacement.text().unwrap_or_default(), false);
        }
        let base = rule.send_to(options["target"].text().unwrap_or_default());
        rule.replace_prefix("", base);
        add(out, None, rule, options.extent());
    }
}
