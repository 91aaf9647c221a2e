/** Not every browser counts two taps as a double click. */
const DOUBLE_TAP_MS = 600;

let hasActed = false;
let lastPress: MouseEvent | undefined;

/** Whatever is left of the present gesture, such as the second half of a double click, does nothing. */
export function spendGesture(): void {
  hasActed = true;
}

/** Whether the second half of a double click or tap could still land on it. */
export function isUnderLastPress(element: Element): boolean {
  if (!lastPress || performance.now() - lastPress.timeStamp > DOUBLE_TAP_MS) return false;
  const { left, right, top, bottom } = element.getBoundingClientRect();
  const { clientX: x, clientY: y } = lastPress;
  return x >= left && x <= right && y >= top && y <= bottom;
}

function swallow(event: Event): void {
  event.preventDefault();
  event.stopPropagation();
}

// On the window, since the page may have changed by then, and the rest would land on something else.
function onPress(event: MouseEvent): void {
  lastPress = event;
  if (event.detail <= 1) hasActed = false;
  else if (hasActed) swallow(event);
}
addEventListener('mousedown', onPress, true);
addEventListener('click', (event) => event.detail > 1 && onPress(event), true);

// A browser presses a button, or submits a form, again and again while Enter is held.
addEventListener(
  'keydown',
  (event) => {
    const isTyping = event.target instanceof HTMLTextAreaElement;
    if (event.repeat && event.key === 'Enter' && !isTyping) swallow(event);
  },
  true,
);
