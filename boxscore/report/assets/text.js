// Numbers as text. Python has rounded them, and null stands for an undefined one.

const thousands = new Intl.NumberFormat("en");

const whole = (count) => thousands.format(count);
const fraction = (value, decimals = 3) => (value === null ? "–" : value.toFixed(decimals));
const signed = (value) =>
  value === null ? "–" : (value < 0 ? "−" : "+") + fraction(Math.abs(value));
const counted = (count, one, many = `${one}s`) => `${whole(count)} ${count === 1 ? one : many}`;
const scoreText = (threshold) => `score\u00a0≥\u00a0${threshold}`;
const intervalText = ({ low, high }) => (low === null ? "–" : `${signed(low)} to ${signed(high)}`);

/** Whether a name holds what was typed, whatever the case and the spaces around it. */
const matches = (name, typed) => name.toLowerCase().includes(typed.trim().toLowerCase());

const compareNames = new Intl.Collator(undefined, { numeric: true }).compare;
