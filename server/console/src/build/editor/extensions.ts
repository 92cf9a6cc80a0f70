// CodeMirror's set-up. Its colours are the page's, so one theme serves light and dark.
import { defaultKeymap, history, historyKeymap } from "@codemirror/commands";
import { HighlightStyle, indentOnInput, syntaxHighlighting } from "@codemirror/language";
import { lintGutter } from "@codemirror/lint";
import { searchKeymap } from "@codemirror/search";
import { StateEffect, StateField } from "@codemirror/state";
import { Decoration, EditorView, keymap, lineNumbers } from "@codemirror/view";
import { tags } from "@lezer/highlight";

export const markLines = StateEffect.define<{ from: number; to: number } | undefined>();

const markedLines = StateField.define({
  create: () => Decoration.none,
  update(marks, { changes, effects, state: { doc } }) {
    const effect = effects.find((one) => one.is(markLines));
    if (!effect) return marks.map(changes);
    if (!effect.value) return Decoration.none;
    const [first, last] = [doc.lineAt(effect.value.from).number, doc.lineAt(Math.max(0, effect.value.to - 1)).number];
    const lines = Array.from({ length: last - first + 1 }, (_, at) => doc.line(first + at).from);
    return Decoration.set(lines.map((from) => Decoration.line({ class: "cm-marked" }).range(from)));
  },
  provide: (field) => EditorView.decorations.from(field),
});

const colours = HighlightStyle.define([
  { tag: tags.propertyName, color: "var(--busy)" },
  { tag: tags.string, color: "var(--good)" },
  { tag: tags.comment, color: "var(--muted)", fontStyle: "italic" },
  { tag: [tags.punctuation, tags.meta, tags.labelName], color: "var(--muted)" },
]);

const theme = EditorView.theme({
  "&": { height: "100%", fontSize: "12.5px" },
  "&.cm-focused": { outline: "2px solid var(--accent)", outlineOffset: "-2px" },
  ".cm-scroller": { fontFamily: "var(--mono)", lineHeight: "1.6" },
  ".cm-content": { caretColor: "var(--text)", padding: "8px 0" },
  ".cm-gutters": { background: "var(--surface)", color: "var(--muted)", border: "none" },
  ".cm-marked": { background: "var(--accent-soft)" },
  ".cm-tooltip, .cm-panels": { background: "var(--surface)", color: "var(--text)", borderColor: "var(--line)" },
  ".cm-button, .cm-textfield": { background: "var(--surface)", color: "var(--text)", borderColor: "var(--line)" },
  ".cm-diagnostic": { fontFamily: "var(--sans)", maxWidth: "420px" },
});

const nonce = document.querySelector<HTMLMetaElement>('meta[property="csp-nonce"]')?.nonce ?? "";

export const extensions = [
  EditorView.cspNonce.of(nonce),
  lineNumbers(),
  lintGutter(),
  history(),
  indentOnInput(),
  keymap.of([...defaultKeymap, ...historyKeymap, ...searchKeymap]),
  syntaxHighlighting(colours),
  markedLines,
  theme,
];
