import type { Topic } from "../data";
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

/** What the page leaves out. */
export function Omissions({ about }: { about: Topic[] }) {
  const omissions = useProfile().data.omissions.filter(({ topic }) => about.includes(topic));
  return <Sentences id="omissions" sentences={omissions.map(({ text }) => text)} />;
}

export function Distortion() {
  const { data } = useProfile();
  if (
    ![...data.metrics, ...("oldMetrics" in data ? data.oldMetrics : [])].some(
      ({ distorted }) => distorted,
    )
  )
    return null;
  return (
    <p class="warning" id="distorted">
      <strong>Times are distorted</strong> by this runtime's call hooks, and marked ~. Counts of
      calls rank the code. For true times, record without <code>calls</code>.
    </p>
  );
}
