// The page's state as the part of its address after `#`, which no browser sends anywhere.

/** @param {BuiltIn} start */
const nameOf = (start) => `${start.kind}-${start.name}`;

/** @param {BuiltIn | undefined} start @param {Draft} draft */
function linkTo(start, draft) {
  const fields = new URLSearchParams();
  if (start) fields.set("start", nameOf(start));
  if (draft.toml !== start?.toml) fields.set("toml", draft.toml);
  for (const [key, value] of draft.changes) fields.append(`set:${key}`, value);
  for (const [name, text] of draft.files) fields.append(`file:${name}`, text);
  return `#${fields}`;
}

/**
 * A link that names nothing known leads to the first lesson.
 * @param {string} link @param {BuiltIn[]} builtIns
 * @returns {{start: BuiltIn | undefined, draft: Draft}}
 */
function readLink(link, builtIns) {
  const fields = new URLSearchParams(link.slice(1));
  const toml = fields.get("toml");
  const named = builtIns.find((it) => nameOf(it) === fields.get("start"));
  const start = named ?? (toml === null ? builtIns[0] : undefined);
  /** @type {(prefix: string) => Pair[]} */
  const under = (prefix) =>
    [...fields].filter(([name]) => name.startsWith(prefix)).map(([name, text]) => [name.slice(prefix.length), text]);
  return { start, draft: { toml: toml ?? start?.toml ?? "", changes: under("set:"), files: under("file:") } };
}
