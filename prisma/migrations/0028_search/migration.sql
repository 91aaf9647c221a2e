-- Search by what people see and paste: names in any case and with or without accents, URIs, and short ids.
-- No function here calls another, since a restore builds indexes with an empty search path.

DROP INDEX "agents_by_words", "principals_by_fragments";
DROP FUNCTION "search_query", "search_words", "search_fragments";

-- A text as it is compared: with percent escapes decoded, in small letters, and with no accents. It depends on no
-- locale, since the C locale knows only ASCII, and on no extension, since none may be installed.
CREATE FUNCTION "search_fold"("text" TEXT) RETURNS TEXT LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE AS $$
DECLARE
  "folded" TEXT COLLATE "C" := lower("text" COLLATE "C");
BEGIN
  IF strpos("folded", '%') > 0 THEN
    -- Only well-formed UTF-8 is decoded (RFC 3629 §4), so this cannot fail.
    SELECT string_agg(coalesce(convert_from(decode(replace("part"[1], '%', ''), 'hex'), 'UTF8'), "part"[2]), '' ORDER BY "nth")
    INTO "folded"
    FROM regexp_matches("folded", '
      ( %0[1-9a-f] | %[1-7][0-9a-f]
      | (?: %c[2-9a-f] | %d[0-9a-f] | %e0%[ab][0-9a-f] | %ed%[89][0-9a-f]
          | (?: %e[1-9abcef] | %f0%[9ab][0-9a-f] | %f[1-3]%[89ab][0-9a-f] | %f4%8[0-9a-f] ) %[89ab][0-9a-f]
        ) %[89ab][0-9a-f]
      ) | ( % | [^%]+ )', 'gx') WITH ORDINALITY AS "parts" ("part", "nth");
  END IF;
  IF octet_length("folded") = length("folded") THEN
    RETURN lower("folded");
  END IF;
  -- Accents, the vowel signs of Hebrew and Arabic, and marks that cannot be seen.
  "folded" := regexp_replace(normalize("folded", NFKD),
    '[\u00ad\u0300-\u036f\u05b0-\u05bd\u05c1\u05c2\u064b-\u065f\u0670\u1ab0-\u1aff\u1dc0-\u1dff\u200b-\u200f\u202a-\u202e\u2060-\u2069\ufe00-\ufe0f\ufeff]', '', 'g');
  -- Letters with a stroke, and the capitals of Latin, Greek, Cyrillic and Armenian that are left.
  "folded" := translate(lower("folded"),
    'ĐđÐðØøŁłĦħıŦŧςÆÞŊŒƁƂƄƆƇƉƊƋƎƏƐƑƓƔƖƗƘƜƝƟƢƤƦƧƩƬƮƱƲƳƵƷƸƼǤǶǷȜȠȢȤȺȻȽȾɁɃɄɅɆɈɊɌɎͰͲͶͿΑΒΓΔΕΖΗΘΙΚΛΜΝΞ'
    'ΟΠΡΣΤΥΦΧΨΩЂЄЅІЈЉЊЋЏАБВГДЕЖЗИКЛМНОПРСТУФХЦЧШЩЪЫЬЭЮЯѠѢѤѦѨѪѬѮѰѲѴѸѺѼѾҀҊҌҎҐҒҔҖҘҚҜҞҠҢҤҦҨҪҬҮҰҲҴҶҸ'
    'ҺҼҾӀӃӅӇӉӋӍӔӘӠӨӶӺӼӾԱԲԳԴԵԶԷԸԹԺԻԼԽԾԿՀՁՂՃՄՅՆՇՈՉՊՋՌՍՎՏՐՑՒՓՔՕՖẞ',
    'ddddoollhhittσæþŋœɓƃƅɔƈɖɗƌǝəɛƒɠɣɩɨƙɯɲɵƣƥʀƨʃƭʈʊʋƴƶʒƹƽǥƕƿȝƞȣȥⱥȼƚⱦɂƀʉʌɇɉɋɍɏͱͳͷϳαβγδεζηθικλμνξ'
    'οπρστυφχψωђєѕіјљњћџабвгдежзиклмнопрстуфхцчшщъыьэюяѡѣѥѧѩѫѭѯѱѳѵѹѻѽѿҁҋҍҏґғҕҗҙқҝҟҡңҥҧҩҫҭүұҳҵҷҹ'
    'һҽҿӏӄӆӈӊӌӎӕәӡөӷӻӽӿաբգդեզէըթժիլխծկհձղճմյնշոչպջռսվտրցւփքօֆß');
  RETURN replace(replace(replace(replace(replace("folded", 'ß', 'ss'), 'æ', 'ae'), 'œ', 'oe'), 'þ', 'th'), '’', '''');
END $$;

-- The words of a folded text. Whatever is no sign or space counts as a letter.
CREATE FUNCTION "search_words"("folded" TEXT) RETURNS TEXT[] LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE AS $$
DECLARE
  "words" TEXT[] := array_remove(regexp_split_to_array("folded" COLLATE "C", '[\u0001-/:-`{-\u00bf\u060c\u061b\u061f\u2000-\u2bff\u3000-\u3004\u3008-\u3020]+'), '');
BEGIN
  -- Every spawn runs this, and most need no query.
  IF length("folded") <= 100 THEN
    RETURN "words";
  END IF;
  RETURN array(SELECT left("word", 100) FROM unnest("words") AS "word");
END $$;

-- Every piece of a folded text from `shortest` to three characters long. A shorter text is its own piece.
CREATE FUNCTION "search_fragments"("folded" TEXT, "shortest" INTEGER) RETURNS TEXT[] LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$
  SELECT array(
    SELECT DISTINCT substr("folded", "start", "size")
    FROM generate_series(least("shortest", length("folded")), 3) AS "size",
      generate_series(1, length("folded") - "size" + 1) AS "start")
$$;

-- What something is shown as: `#` before the end of an id, and `=` before a whole name. A name that is a UUID is
-- shown by its end. An adapter's child also goes by its name without the depth and id that the adapter added.
-- In PL/pgSQL, since a SQL function would be planned again for each statement that adds an agent.
CREATE FUNCTION "search_names"("id" UUID, "folded" TEXT) RETURNS TEXT[] LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE AS $$
BEGIN
  RETURN ('#' || right("id"::text, 8)) || CASE
    WHEN "folded" COLLATE "C" ~ '^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$' THEN ARRAY['#' || right("folded", 8)]
    ELSE ARRAY['=' || left("folded", 200), '=' || left(regexp_replace("folded" COLLATE "C", '-[0-9][0-9]?-[0-9a-f]{8}$', ''), 200)] END;
END $$;

-- Matches a tsvector that has all of the words, each as a prefix, or any of the names. Null if there are neither.
CREATE FUNCTION "search_query"("words" TEXT[], "names" TEXT[]) RETURNS tsquery LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$
  SELECT nullif(concat_ws(' | ',
    (SELECT string_agg(array_to_tsvector(ARRAY["word"])::text || ':*', ' & ') FROM unnest("words") AS "word"),
    (SELECT string_agg(array_to_tsvector(ARRAY["name"])::text, ' | ') FROM unnest("names") AS "name")), '')::tsquery
$$;

CREATE INDEX "agents_by_words" ON "agents" USING gin (array_to_tsvector(
  "search_words"("search_fold"(regexp_replace("principal", '^agent://[^/]*/', '') || ' ' || "purpose")) ||
  "search_names"("id", "search_fold"(regexp_replace(rtrim("principal", '/#'), '^.*[/#]', '')))));

-- A part of a URI is found as it is written too, even if it ends within an escape.
CREATE INDEX "principals_by_fragments" ON "principals" USING gin (
  "search_fragments"("search_fold"("uri" || ' ' || coalesce("label", '')) || ' ' || lower("uri" COLLATE "C"), 1));

CREATE INDEX "principals_by_names" ON "principals" USING gin ((
  "search_names"("id", "search_fold"(regexp_replace(rtrim("uri", '/#'), '^.*[/#]', ''))) ||
  ('=' || left("search_fold"(coalesce("label", '')), 200))));
