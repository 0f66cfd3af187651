import { useProfile, useReport } from "../profile";

export function Sentences({ id, sentences }: { id: string; sentences: string[] }) {
  if (sentences.length === 0) return null;
  return (
    <ul class="notes" id={id}>
      {sentences.map((sentence) => (
        <li>{sentence}</li>
      ))}
    </ul>
  );
}

/** What the runtime said about its own figures. */
export function Notes({ topics }: { topics: (string | null)[] }) {
  const notes = useReport().notes.filter(({ topic }) => topics.includes(topic));
  return <Sentences id="notes" sentences={notes.map(({ text }) => text)} />;
}

/** What the page leaves out, of the sentences that mention a subject. */
export function Omissions({ about }: { about: RegExp }) {
  const sentences = useProfile().data.omissions.filter((sentence) => about.test(sentence));
  return <Sentences id="omissions" sentences={sentences} />;
}
