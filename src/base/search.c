#include "proctop/base/search.h"

#include <string.h>
#include <wchar.h>
#include <wctype.h>

#include "proctop/base/array.h"
#include "proctop/base/locale.h"
#include "proctop/base/utf8.h"

/* Joins a letter and the accent that macOS writes after it, which libc cannot; or gives 0. */
static wchar_t compose(wchar_t letter, wchar_t mark)
{
	static const struct {
		wchar_t mark;
		const wchar_t *letters;
		const wchar_t *composed;
	} accents[] = {
		{ 0x300, L"aeiouеи", L"àèìòùѐѝ" },
		{ 0x301, L"aeiouyclnrszαεηιουωгк", L"áéíóúýćĺńŕśźάέήίόύώѓќ" },
		{ 0x302, L"aeioucghjswy", L"âêîôûĉĝĥĵŝŵŷ" },
		{ 0x303, L"anoiu", L"ãñõĩũ" },
		{ 0x304, L"aeiou", L"āēīōū" },
		{ 0x306, L"aegiouиу", L"ăĕğĭŏŭйў" },
		{ 0x307, L"cegzi", L"ċėġżi" },
		{ 0x308, L"aeiouyιυеі", L"äëïöüÿϊϋёї" },
		{ 0x30A, L"au", L"åů" },
		{ 0x30B, L"ou", L"őű" },
		{ 0x30C, L"cdelnrstz", L"čďěľňřšťž" },
		{ 0x326, L"st", L"șț" },
		{ 0x327, L"cgklnrst", L"çģķļņŗşţ" },
		{ 0x328, L"aeiu", L"ąęįų" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(accents) && mark >= accents[i].mark; i++) {
		const wchar_t *at =
			mark == accents[i].mark ? wcschr(accents[i].letters, letter) : NULL;

		if (at)
			return accents[i].composed[at - accents[i].letters];
	}
	return 0;
}

static wchar_t fold(wchar_t code)
{
	if (code == 0xA0 || code == 0x202F || (code >= 0x2000 && code <= 0x200A))
		return L' ';

	/* The capital joins letters that have two small forms, such as the Greek sigma. */
	const wint_t capital = code < 0x80 ? (wint_t)code : towupper((wint_t)code);
	return capital < 0x80 ? lower_case((char)capital) : (wchar_t)towlower(capital);
}

/* Takes a character, with its accent. */
static wchar_t next_folded(struct span *rest)
{
	const wchar_t letter = fold(utf8_next_code(rest));
	struct span after = *rest;
	const wchar_t composed = after.length ? compose(letter, utf8_next_code(&after)) : 0;

	if (composed)
		*rest = after;
	return composed ? composed : letter;
}

static bool begins_with(struct span text, struct span part)
{
	while (part.length)
		if (!text.length || next_folded(&text) != next_folded(&part))
			return false;
	return true;
}

static const char *find_folded(struct span text, struct span part)
{
	const wchar_t first = next_folded(&part);

	while (text.length) {
		const char *at = text.at;

		if (next_folded(&text) == first && begins_with(text, part))
			return at;
	}
	return NULL;
}

static bool is_ascii(const char *text)
{
	while (*text && !(*text & 0x80))
		text++;
	return !*text;
}

const char *search_text(const char *text, const char *part)
{
	const char *found = string_find_any_case(text, part);

	/* Nearly all text is ASCII, and needs no decoding. */
	if (found || (is_ascii(text) && is_ascii(part)))
		return found;

	const locale_t usual = uselocale(locale_of_input());
	found = find_folded(span_of(text), span_of(part));
	uselocale(usual);
	return found;
}

bool search_alternatives(const char *text, const char *parts)
{
	char part[256];

	if (!strchr(parts, '|') || !parts[strspn(parts, "| ")])
		return search_text(text, parts);
	for (struct span rest = span_of(parts); rest.length;)
		if (span_copy(span_trim_typed(span_cut(&rest, '|')), part, sizeof part) &&
		    part[0] && search_text(text, part))
			return true;
	return false;
}
