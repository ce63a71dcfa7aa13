// Saving files. The CSVs follow the rules of spreadsheet.py.

function saveFile(name, type, text) {
  const address = URL.createObjectURL(new Blob([text], { type }));
  element("a", { href: address, download: name }).click();
}

/** Text that a spreadsheet could run as a formula gets an apostrophe before it. */
function csvField(value) {
  if (typeof value !== "string") return value ?? "";
  const harmless = value.replace(new RegExp(data.csv.formula, "g"), "$1'");
  return `"${harmless.replaceAll('"', '""')}"`;
}

function saveCsv(name, lines) {
  const text = lines.map((line) => `${line.map(csvField).join(",")}\r\n`).join("");
  saveFile(name, "text/csv", `\ufeff${text}`); // Without the mark, Excel garbles accents.
}
