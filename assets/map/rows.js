// Lists of rows. The built-in `filter` and `map` are several times slower on a million.

export function rowsWhere(rows, passes) {
  const kept = new Int32Array(rows.length);
  let count = 0;
  for (let i = 0; i < rows.length; i++) if (passes(rows[i])) kept[count++] = rows[i];
  return kept.slice(0, count);
}

/** `values`, which holds `width` numbers for each row, in the order of `rows`. */
export function gather(values, rows, width) {
  const gathered = new values.constructor(rows.length * width);
  for (let i = 0; i < rows.length; i++) {
    for (let j = 0; j < width; j++) gathered[i * width + j] = values[rows[i] * width + j];
  }
  return gathered;
}
