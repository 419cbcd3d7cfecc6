// Small pieces that the other components share.

import type { ComponentChildren, JSX } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";

export function Icon({ name }: { name: string }): JSX.Element {
  return (
    <i class={`codicon codicon-${name} ${name === "loading" ? "codicon-modifier-spin" : ""}`} aria-hidden="true" />
  );
}

interface ButtonProps {
  label: string;
  icon?: string;
  /** `icon` shows the label only as a tooltip. */
  look?: "primary" | "secondary" | "quiet" | "icon";
  tooltip?: string;
  onPress: () => void;
}

export function Button({ label, icon, look = "secondary", tooltip, onPress }: ButtonProps): JSX.Element {
  const press = (event: MouseEvent): void => {
    event.stopPropagation();
    // The second half of a double click would land on whatever took this button's place, such as the next prompt.
    if (event.detail <= 1) onPress();
  };
  // So would a key that is held down.
  const ignoreRepeat = (event: KeyboardEvent): void => {
    if (event.repeat && event.key === "Enter") event.preventDefault();
  };
  return (
    <button
      type="button"
      class={look}
      aria-label={label}
      title={tooltip ?? label}
      onClick={press}
      onKeyDown={ignoreRepeat}
    >
      {icon && <Icon name={icon} />}
      {look !== "icon" && <span>{label}</span>}
    </button>
  );
}

interface FoldProps {
  class: string;
  /** Makes it a named group. */
  label?: string;
  heading: ComponentChildren;
  /** Stands beside the heading, and does not fold. */
  aside?: ComponentChildren;
  /** Holds until the user chooses. */
  isOpen: boolean;
  /** Shown in place of the children while it is folded. */
  preview?: ComponentChildren;
  children: ComponentChildren;
}

export function Fold(props: FoldProps): JSX.Element {
  const [chosen, choose] = useState<boolean>();
  const isOpen = chosen ?? props.isOpen;
  return (
    <section class={`fold ${props.class}`} role={props.label ? "group" : undefined} aria-label={props.label}>
      <header>
        <button type="button" class="heading" aria-expanded={isOpen} onClick={() => choose(!isOpen)}>
          {props.heading}
          <Icon name={isOpen ? "chevron-down" : "chevron-right"} />
        </button>
        {props.aside}
      </header>
      {isOpen ? props.children : props.preview}
    </section>
  );
}

export interface Option {
  label: string;
  detail: string;
  icon?: string;
}

interface OptionsProps {
  options: Option[];
  active: number;
  onPick: (index: number) => void;
}

/** A list that is steered from a text field, which keeps the focus. */
export function Options({ options, active, onPick }: OptionsProps): JSX.Element {
  const list = useRef<HTMLUListElement>(null);
  useLayoutEffect(() => void list.current?.children[active]?.scrollIntoView({ block: "nearest" }), [active]);
  return (
    <ul ref={list} class="options" role="listbox" onMouseDown={(event) => event.preventDefault()}>
      {options.map(({ label, detail, icon }, index) => (
        <li role="option" aria-selected={index === active} title={detail} onClick={() => onPick(index)}>
          {icon && <Icon name={icon} />}
          <span class="label">{label}</span>
          <span class="detail">{detail}</span>
        </li>
      ))}
    </ul>
  );
}

/** Where an arrow key leads in a list, if it is one. */
export function indexAfterKey(key: string, active: number, length: number): number | undefined {
  const step = { ArrowDown: 1, ArrowUp: -1 }[key];
  return step && length > 0 ? (active + step + length) % length : undefined;
}
