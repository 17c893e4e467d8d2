export const printRow = (...cells) => console.log(`| ${cells.join(" | ")} |`);

export function printHead(...cells) {
  console.log();
  printRow(...cells);
  console.log(`|${"---|".repeat(cells.length)}`);
}
